// Reductions, the softmax family and losses.
#include "frontends/onnx/converters.h"
#include "te/ops/ops.h"

namespace tilewright::onnx {
namespace {

using Reduction = std::function<Tensor(const Tensor&, const ops::Axes&, bool)>;

/// From opset `since` on, the axes are an input.
Converter reduction(Reduction op, int64_t since = 18) {
  return [op = std::move(op), since](Call& call) {
    const Tensor x = call.input(0);
    ops::Axes axes = call.moved_list("axes", 1, since).value_or(ops::Axes());
    if (!call.flag("noop_with_empty_axes") && axes.empty()) axes = ops::axis_range(0, x.rank());
    return op(x, axes, call.flag("keepdims", true));
  };
}

Converter norm(int64_t p) {
  return reduction([p](const Tensor& x, const ops::Axes& axes, bool keep_dims) {
    return ops::reduce_norm(x, axes, keep_dims, p);
  });
}

Converter position_of(Tensor (*op)(const Tensor&, int64_t, bool, Tie)) {
  return [op](Call& call) {
    return op(call.input(0), call.integer("axis", 0), call.flag("keepdims", true),
              call.flag("select_last_index") ? Tie::Last : Tie::First);
  };
}

/// Before opset 13 these work on `axis` and all later axes together.
Converter distribution(Tensor (*op)(const Tensor&, const ops::Axes&)) {
  return [op](Call& call) {
    const Tensor x = call.input(0);
    if (call.opset() >= 13) return op(x, {call.integer("axis", -1)});
    return op(x, ops::axis_range(ops::resolve_axis(call.integer("axis", 1), x.rank()), x.rank()));
  };
}

Tensor loss_of(Call& call, const Tensor& log_probabilities) {
  ops::LossOptions options{call.optional_input(2)};
  if (call.has_attribute("ignore_index")) options.ignored = call.integer("ignore_index");
  options.reduction = chosen<ops::LossReduction>(call, "reduction",
                                                 {{"mean", ops::LossReduction::Mean},
                                                  {"sum", ops::LossReduction::Sum},
                                                  {"none", ops::LossReduction::None}});
  return ops::negative_log_likelihood(log_probabilities, call.input(1), options);
}

Results cross_entropy(Call& call) {
  const Tensor log_probabilities = ops::log_softmax(call.input(0), {1});
  return std::vector{loss_of(call, log_probabilities), log_probabilities};
}

}  // namespace

Converters reduction_converters() {
  return {
      {"ArgMax", position_of(ops::arg_max)},
      {"ArgMin", position_of(ops::arg_min)},
      {"Hardmax", distribution(ops::hardmax)},
      {"LogSoftmax", distribution(ops::log_softmax)},
      {"NegativeLogLikelihoodLoss", [](Call& call) { return loss_of(call, call.input(0)); }},
      {"ReduceL1", norm(1)},
      {"ReduceL2", norm(2)},
      {"ReduceLogSum", reduction(ops::reduce_log_sum)},
      {"ReduceLogSumExp", reduction(ops::reduce_log_sum_exp)},
      {"ReduceMax", reduction(ops::reduce_max)},
      {"ReduceMean", reduction(ops::reduce_mean)},
      {"ReduceMin", reduction(ops::reduce_min)},
      {"ReduceProd", reduction(ops::reduce_prod)},
      {"ReduceSum", reduction(ops::reduce_sum, 13)},
      {"ReduceSumSquare", reduction(ops::reduce_sum_square)},
      {"Softmax", distribution(ops::softmax)},
      {"SoftmaxCrossEntropyLoss", cross_entropy},
  };
}

}  // namespace tilewright::onnx
