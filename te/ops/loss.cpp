#include "te/ops/loss.h"

#include "ir/error.h"
#include "ir/printer.h"
#include "te/ops/indices.h"

namespace tilewright::ops {

Tensor negative_log_likelihood(const Tensor& log_probabilities, const Tensor& labels,
                               const LossOptions& options) {
  const Tensor& x = log_probabilities;
  expect_float(x, "the input");
  expect_least_rank(x, 2, "the input");
  expect_indices(labels);
  const Index& classes = x.shape()[1];
  Shape shape = x.shape();
  shape.erase(shape.begin() + 1);
  const std::vector<Var> axes = make_axes(shape);
  Point at = as_indices(axes);
  const Expr label = as_i64(conform(labels, shape, "the labels")(at));
  const std::string rule =
      fmt::format("a label is out of range; it must lie in [{}, {}), or be the ignored one",
                  to_string(-classes), to_string(classes));
  at.insert(at.begin() + 1,
            checked_index(choose(label < 0, label + classes, label), classes, rule));
  Expr weight = constant(working_type(x.type()), 1);
  if (options.weights) {
    expect_type(*options.weights, x.type(), "the weights, like the input,");
    weight = widen(conform(*options.weights, {classes}, "the weights")(at[1]));
  }
  const auto if_counted = [&](const Expr& value) {
    const Expr counts = options.ignored ? not_equal(label, *options.ignored) : true;
    return select(counts, guarded(classes >= 1, value, rule), 0);
  };
  const Expr loss = if_counted(-widen(x(at)) * weight);
  if (options.reduction == LossReduction::None) return compute("loss", axes, cast(x.type(), loss));
  Expr total = sum(axes, loss);
  if (options.reduction == LossReduction::Mean) total = total / sum(axes, if_counted(weight));
  return compute("loss", std::vector<Var>(), cast(x.type(), total));
}

}  // namespace tilewright::ops
