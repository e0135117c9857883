#include "graph/narrow/narrow_constants.h"

#include <algorithm>
#include <map>

#include "graph/stage_editor.h"
#include "ir/support.h"
#include "te/quantization.h"
#include "te/tensor.h"

namespace tilewright {
namespace {

/// Smaller constants stay in the cache, and are not worth any widening.
constexpr size_t kLeastBytes = 8192;
constexpr int kNibbleValues = 16;

/// 0 if all the bytes are unsigned nibbles, 8 if they are signed ones, and else nothing. Adding it
/// makes them unsigned.
std::optional<uint8_t> nibble_bias(const Array& data) {
  for (const uint8_t bias : {0, kNibbleValues / 2}) {
    const auto fits = [&](std::byte value) {
      return static_cast<uint8_t>(static_cast<uint8_t>(value) + bias) < kNibbleValues;
    };
    if (std::all_of(data.data(), data.data() + data.bytes(), fits)) return bias;
  }
  return std::nullopt;
}

/// Neighbours along `axis` share their bytes, the first in the low nibbles.
Array pair_nibbles(const Array& data, size_t axis, uint8_t bias, DType type) {
  std::vector<int64_t> dims = data.dims();
  const int64_t extent = std::exchange(dims[axis], ceil_div(dims[axis], 2));
  int64_t run = byte_size(type);
  for (size_t i = axis + 1; i < dims.size(); ++i) run *= dims[i];
  Array pairs(type, dims);
  const std::byte* from = data.data();
  for (int64_t row = 0; from != data.data() + data.bytes(); ++row) {
    std::byte* to = pairs.data() + (((row / extent * dims[axis]) + (row % extent / 2)) * run);
    for (int64_t i = 0; i < run; ++i)
      to[i] |= static_cast<std::byte>(static_cast<uint8_t>(*from++) + bias)
               << (4 * (row % extent % 2));
  }
  return pairs;
}

/// The longest axis that the reader's sum walks, so that two steps share a load, or else the last.
size_t pairing_axis(const Load& read, const Stage& reader) {
  size_t best = read.indices.size() - 1;
  int64_t longest = 1;
  for (const Var& step : reader.reduced_axes()) {
    for (size_t i = 0; i < read.indices.size(); ++i) {
      if (read.indices[i].coefficient(step) != 1 || estimate(step.extent()) <= longest) continue;
      best = i;
      longest = estimate(step.extent());
    }
  }
  return best;
}

class ConstantNarrower {
 public:
  ConstantNarrower(StageEditor& editor, const PassOptions& options)
      : editor_(editor), options_(options) {}

  std::optional<Stage> rewrite(const Stage& stage) {
    if (!stage.is_piecewise()) return std::nullopt;
    const Stage result = stage.with_loads([&](const Load& read) -> std::optional<Expr> {
      const Constant* known = editor_.constant(read.buffer);
      if (known == nullptr || known->data.bytes() < kLeastBytes || editor_.is_named(read.buffer))
        return std::nullopt;
      const DType type = known->exact_in.value_or(read.buffer.type());
      const bool is_widened =
          read.buffer.type() == DType::F32 &&
          (type == DType::BF16 || (type == DType::F16 && options_.target.converts(type)));
      const std::optional<uint8_t> bias = is_byte(type) ? nibble_bias(known->data) : std::nullopt;
      if ((!is_widened && !bias) ||
          options_.choose({"narrow", {"narrow"}, "wide", {&stage}}) == "wide")
        return std::nullopt;
      return bias ? from_nibbles(read, pairing_axis(read, stage), *bias) : from_halves(read, type);
    });
    return result.values() != stage.values() ? std::optional(result) : std::nullopt;
  }

 private:
  Buffer copy_of(const Buffer& tensor, size_t axis,
                 const std::function<Buffer(const std::string&)>& make) {
    const std::pair key{tensor.id(), axis};
    if (!copies_.contains(key)) copies_.emplace(key, make(tensor.name() + "_narrow"));
    return copies_.at(key);
  }

  Expr from_halves(const Load& read, DType type) {
    const Buffer halves = copy_of(read.buffer, 0, [&](const std::string& name) {
      const std::vector<Var> axes = make_axes(read.buffer.shape());
      return editor_.add({Buffer(name, type, read.buffer.shape()),
                          Map{axes, cast(type, load(read.buffer, as_indices(axes)))}});
    });
    return cast(DType::F32, load(halves, read.indices));
  }

  /// It works on all the bytes of a word at once.
  Expr from_nibbles(Load read, size_t axis, uint8_t bias) {
    const DType type = is_byte(read.buffer.type()) ? DType::U8 : read.buffer.type();
    const Buffer pairs = copy_of(read.buffer, axis, [&](const std::string& name) {
      return editor_.add_constant(
          name, {pair_nibbles(editor_.constant(read.buffer)->data, axis, bias, type)});
    });
    // Few processors can shift bytes, and a byte is about to be widened anyway.
    const DType wide = type == DType::U8 ? DType::U32 : type;
    const uint64_t ones = Scalar::highest(type).bits() / UINT8_MAX;
    const auto in_each_byte = [&](uint64_t value) {
      return Expr(Scalar::from_bits(wide, value * ones));
    };
    const Index position = std::exchange(read.indices[axis], floor_div(read.indices[axis], 2));
    Expr value = (cast(wide, load(pairs, read.indices)) >> cast(wide, floor_mod(position, 2) * 4)) &
                 in_each_byte(kNibbleValues - 1);
    if (type == DType::U8) return cast(read.buffer.type(), value - bias);
    // This subtracts the bias, and no byte borrows from the next.
    if (bias != 0) value = (value + in_each_byte(0x80 - bias)) ^ in_each_byte(0x80);
    return value;
  }

  StageEditor& editor_;
  const PassOptions& options_;
  std::map<std::pair<int64_t, size_t>, Buffer> copies_;
};

}  // namespace

void narrow_constants(Graph& graph, const PassOptions& options) {
  StageEditor editor(graph, options);
  ConstantNarrower narrower(editor, options);
  editor.replace([&](const Stage& stage) { return narrower.rewrite(stage); });
}

}  // namespace tilewright
