// Operators that write or keep elements at positions which data decides.
#include "frontends/onnx/converters.h"
#include "te/ops/scatter.h"
#include "te/ops/selection.h"
#include "te/ops/slice.h"
#include "te/ops/suppression.h"

namespace tilewright::onnx {
namespace {

using Scatter = std::function<Tensor(const Tensor& x, const Tensor& updates, ops::Combine)>;

Tensor with_reduction(Call& call, const Scatter& scatter) {
  const auto combine = chosen<ops::Combine>(call, "reduction",
                                            {{"none", std::nullopt},
                                             {"add", Op::Add},
                                             {"mul", Op::Mul},
                                             {"max", Op::Max},
                                             {"min", Op::Min},
                                             {"mean", Op::Div}});
  if (combine != Op::Div) return scatter(call.input(0), call.input(2), combine);
  return ops::scatter_mean(
      call.input(0), call.input(2),
      [&](const Tensor& x, const Tensor& updates) { return scatter(x, updates, Op::Add); });
}

std::optional<int64_t> optional_axis(Call& call) {
  return call.has_attribute("axis") ? std::optional(call.integer("axis")) : std::nullopt;
}

Tensor scatter_elements(Call& call) {
  return with_reduction(call, [&](const Tensor& x, const Tensor& updates, ops::Combine combine) {
    return ops::scatter_elements(x, call.input(1), updates, call.integer("axis", 0), combine);
  });
}

Tensor scatter_nd(Call& call) {
  return with_reduction(call, [&](const Tensor& x, const Tensor& updates, ops::Combine combine) {
    return ops::scatter_points(x, call.input(1), updates, combine);
  });
}

Tensor tensor_scatter(Call& call) {
  return ops::update_cache(call.input(0), call.input(1), call.optional_input(2),
                           call.integer("axis", -2),
                           call.choice("mode", {"linear", "circular"}) == "circular");
}

Tensor one_hot(Call& call) {
  const DType type = call.input(1).type();
  // Through `value`, an integer is an index wherever symbolic sizes decide it.
  const Expr depth = type == DType::I64 || type == DType::I32
                         ? call.value(1)
                         : cast(DType::I64, call.scalar(1).value());
  return ops::one_hot(call.input(0), size_from("depth", depth), call.input(2),
                      call.integer("axis", -1));
}

Tensor reverse_sequence(Call& call) {
  return ops::reverse_sequences(call.input(0), call.input(1), call.integer("time_axis", 0),
                                call.integer("batch_axis", 1));
}

Tensor compress(Call& call) {
  return ops::compress(call.input(0), call.input(1), optional_axis(call));
}

Results unique(Call& call) {
  const ops::Unique found =
      ops::unique(call.input(0), optional_axis(call), call.flag("sorted", true));
  return std::vector{found.values, found.firsts, found.inverse, found.counts};
}

Tensor non_max_suppression(Call& call) {
  for (const size_t position : {3, 4}) {
    if (call.has_input(position)) ops::expect_float(call.input(position), "each threshold");
  }
  return ops::non_max_suppression(
      call.input(0), call.input(1),
      {call.has_input(2) ? call.value(2) : 0, call.scalar(3).value_or(0.0), call.scalar(4),
       call.flag("center_point_box")});
}

}  // namespace

Converters indexing_converters() {
  return {
      {"Compress", compress},
      {"NonMaxSuppression", non_max_suppression},
      {"NonZero", [](Call& call) { return ops::nonzero(call.input(0)); }},
      {"OneHot", one_hot},
      {"ReverseSequence", reverse_sequence},
      {"Scatter", scatter_elements},
      {"ScatterElements", scatter_elements},
      {"ScatterND", scatter_nd},
      {"TensorScatter", tensor_scatter},
      {"Unique", unique},
  };
}

}  // namespace tilewright::onnx
