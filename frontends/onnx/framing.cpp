#include "frontends/onnx/framing.h"

#include <optional>
#include <string>

#include "ir/error.h"

namespace tilewright::onnx {
namespace {

/// A tag is a field's number times eight, plus how its value is encoded.
constexpr uint64_t kNumber = 0;
constexpr uint64_t kBytes = 2;
constexpr uint64_t kFirstField = 1 << 3;

std::optional<uint64_t> read_varint(std::istream& file) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const int byte = file.get();
    if (!file) break;
    value |= static_cast<uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

void rewind(std::istream& file) {
  file.clear();
  file.seekg(0);
}

/// A GraphDef starts with a node, and that with its name. In a model, field 1 is a number.
void check_is_not_tensorflow(std::istream& file) {
  const bool is_binary = read_varint(file) == kFirstField + kBytes && read_varint(file) &&
                         read_varint(file) == kFirstField + kBytes;
  rewind(file);
  std::string head(6, '\0');
  file.read(head.data(), std::ssize(head));
  if (!is_binary && head != "node {") return;
  refuse("this is a TensorFlow graph, not an ONNX model; give it a name that ends in {}",
         is_binary ? ".pb" : ".pbtxt");
}

/// Leaves whatever is not plainly a model that was cut short to the parser.
void check_is_whole(std::istream& file, uint64_t size) {
  constexpr int kMostFields = 1000;
  constexpr uint64_t kLongestField = uint64_t{1} << 31;
  if (read_varint(file) != kFirstField + kNumber || !read_varint(file)) return;
  for (int i = 0; i < kMostFields; ++i) {
    const std::optional<uint64_t> tag = read_varint(file);
    const std::optional<uint64_t> value = read_varint(file);
    if (!tag || !value) return;
    if (*tag % 8 == kNumber) continue;
    if (*tag % 8 != kBytes || *value > kLongestField) return;
    const uint64_t end = static_cast<uint64_t>(file.tellg()) + *value;
    if (end > size) {
      refuse(
          "the file is truncated: it has {} bytes, but its contents need at least {}; export or "
          "download it again",
          size, end);
    }
    file.seekg(static_cast<std::streamoff>(end));
  }
}

}  // namespace

void check_framing(std::istream& file, int64_t size) {
  check_is_not_tensorflow(file);
  rewind(file);
  check_is_whole(file, size);
  rewind(file);
}

}  // namespace tilewright::onnx
