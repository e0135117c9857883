#include "ir/dtype.h"

#include <array>

namespace tilewright {
namespace {

struct Facts {
  std::string_view name;
  std::string_view numpy_name;
  int bytes;
};

constexpr auto kFacts = std::to_array<Facts>({
    {"f16", "float16", 2},
    {"bf16", "bfloat16", 2},
    {"f32", "float32", 4},
    {"f64", "float64", 8},
    {"i8", "int8", 1},
    {"i16", "int16", 2},
    {"i32", "int32", 4},
    {"i64", "int64", 8},
    {"u8", "uint8", 1},
    {"u16", "uint16", 2},
    {"u32", "uint32", 4},
    {"u64", "uint64", 8},
    {"bool", "bool", 1},
});

const Facts& facts(DType type) { return kFacts.at(static_cast<size_t>(type)); }

}  // namespace

int byte_size(DType type) { return facts(type).bytes; }
std::string_view to_string(DType type) { return facts(type).name; }
std::string_view numpy_name(DType type) { return facts(type).numpy_name; }

std::optional<DType> parse_dtype(std::string_view name) {
  for (size_t i = 0; i < kFacts.size(); ++i) {
    if (kFacts[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

}  // namespace tilewright
