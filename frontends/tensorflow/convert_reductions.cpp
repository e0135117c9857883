// Operators that reduce, accumulate or sort along axes.

#include "frontends/tensorflow/converters.h"
#include "te/ops/cumulative.h"
#include "te/ops/dynamic_shapes.h"
#include "te/ops/elementwise.h"
#include "te/ops/reduction.h"
#include "te/ops/softmax.h"
#include "te/ops/top_k.h"

namespace tilewright::tensorflow {
namespace {

Converter reduction(Tensor (*op)(const Tensor&, const ops::Axes&, bool)) {
  return [op](Call& call) {
    const Tensor x = call.input(0);
    const ops::Axes axes = call.numbers(1, "reduction_indices");
    return axes.empty() ? x : op(x, axes, call.flag("keep_dims"));
  };
}

Converter extreme_position(Tensor (*op)(const Tensor&, int64_t, bool, Tie)) {
  return [op](Call& call) {
    const Tensor positions = op(call.input(0), call.number(1, "dimension"), false, Tie::First);
    return ops::cast(positions, call.type("output_type", DType::I64));
  };
}

Converter running(Tensor (*op)(const Tensor&, int64_t, const ops::RunningOptions&)) {
  return [op](Call& call) {
    return op(call.input(0), call.number(1, "axis"),
              {call.flag("exclusive"), call.flag("reverse")});
  };
}

Results top_k(Call& call) {
  const auto [values, positions] =
      ops::top_k(call.input(0), ops::sizes_from("k", {call.value(1, "k")}).front());
  return std::vector{values, ops::cast(positions, call.type("index_type", DType::I32))};
}

}  // namespace

Converters reduction_converters() {
  return {
      {"All", reduction(ops::reduce_min)},
      {"Any", reduction(ops::reduce_max)},
      {"ArgMax", extreme_position(ops::arg_max)},
      {"ArgMin", extreme_position(ops::arg_min)},
      {"Cumprod", running(ops::cumulative_product)},
      {"Cumsum", running(ops::cumulative_sum)},
      {"LogSoftmax", [](Call& call) { return ops::log_softmax(call.input(0)); }},
      {"Max", reduction(ops::reduce_max)},
      {"Mean", reduction(ops::reduce_mean)},
      {"Min", reduction(ops::reduce_min)},
      {"Prod", reduction(ops::reduce_prod)},
      {"Softmax", [](Call& call) { return ops::softmax(call.input(0)); }},
      {"Sum", reduction(ops::reduce_sum)},
      {"TopKV2", top_k},
  };
}

}  // namespace tilewright::tensorflow
