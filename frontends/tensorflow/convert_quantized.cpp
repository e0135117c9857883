// Dequantize, with which TensorFlow's graph transforms store weights in 8 bits.
#include <cmath>

#include "frontends/tensorflow/converters.h"
#include "ir/error.h"
#include "te/ops/operands.h"

namespace tilewright::tensorflow {
namespace {

/// The real value of `level`, for a range from `low` to `high`.
Expr restored(const Call& call, const Expr& level, const Expr& low, const Expr& high) {
  const double steps = std::ldexp(1.0, 8 * byte_size(level.type())) - 1;
  const double lowest = is_signed(level.type()) ? -(steps + 1) / 2 : 0;
  const Expr value = cast(DType::F32, level);
  const std::string mode =
      call.choice("mode", {"MIN_COMBINED", "MIN_FIRST", "SCALED"}, "MIN_COMBINED");
  if (mode == "SCALED") {
    const Expr scale = high / (lowest + steps);
    return value *
           (lowest == 0 ? scale : max(low / (lowest + (call.flag("narrow_range") ? 1 : 0)), scale));
  }
  const Expr scale = (high - low) / steps;
  // MIN_FIRST moves the range so that 0 is one of its levels. Halves round away from 0.
  const Expr first = low / scale;
  const Expr moved = trunc(first + choose(first < 0, constant(DType::F32, -0.5), 0.5)) * scale;
  return ((value - lowest) * scale) +
         (mode == "MIN_FIRST" ? choose(equal(low, high), low, moved) : low);
}

Tensor dequantize(Call& call) {
  const Tensor levels = call.input(0);
  if (!is_integer(levels.type()))
    refuse("the input is {}; give quantised integers", ops::type_of(levels));
  const int64_t given = call.integer("axis", -1);
  const std::optional<int> axis =
      given == -1 ? std::nullopt : std::optional(ops::resolve_axis(given, levels.rank()));
  return compute("dequantized", levels.shape(), [&](const ops::Point& at) {
    const auto bound = [&](size_t position, std::string_view role) {
      if (!axis) return call.scalar(position, role, DType::F32);
      ops::expect_type(call.input(position), DType::F32, role);
      return ops::conform(call.input(position), {levels.shape()[*axis]}, role)(at[*axis]);
    };
    const Expr low = bound(1, "min_range");
    return cast(call.type("dtype", DType::F32),
                restored(call, levels(at), low, bound(2, "max_range")));
  });
}

}  // namespace

Converters quantized_converters() { return {{"Dequantize", dequantize}}; }

}  // namespace tilewright::tensorflow
