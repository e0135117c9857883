#include "te/ops/matmul.h"

#include <algorithm>
#include <cmath>

#include "ir/error.h"
#include "ir/printer.h"
#include "te/ops/broadcast.h"
#include "te/ops/indices.h"

namespace tilewright::ops {
namespace {

/// `b`, with its axis `b_axis` known to be as long as the axis `a_axis` of `a`.
Tensor match_depth(const Tensor& a, int a_axis, const Tensor& b, int b_axis) {
  expect_type(b, a.type(), "the second factor, like the first,");
  const Index& depth = a.shape()[a_axis];
  if (certainly_differ(depth, b.shape()[b_axis])) {
    refuse(
        "cannot multiply {} by {}: the summed axes have sizes {} and {}, which must be equal; "
        "check whether a factor needs transposing",
        type_of(a), type_of(b), to_string(depth), to_string(b.shape()[b_axis]));
  }
  Shape shape = b.shape();
  shape[b_axis] = depth;
  return conform(b, shape, "the second factor");
}

Shape batch_of(const Tensor& x) {
  return Shape(x.shape().begin(), x.shape().end() - std::min(x.rank(), 2));
}

/// `x`, with its leading axes known to broadcast to `batch`.
Tensor match_batch(const Tensor& x, Shape batch) {
  if (x.rank() <= 2) return x;
  batch.insert(batch.end(), x.shape().end() - 2, x.shape().end());
  return conform_broadcast(x, batch, "a factor");
}

Expr scaled(const Expr& value, double factor) {
  if (!is_float(value.type()) && factor != std::trunc(factor)) {
    refuse("integers cannot be scaled by {}; give a whole factor, or cast the matrices to f32",
           factor);
  }
  return value * constant(value.type(), factor);
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  expect_least_rank(a, 1, "the first factor");
  expect_least_rank(b, 1, "the second factor");
  const Shape batch = broadcast_shapes(batch_of(a), batch_of(b));
  const Tensor left = match_batch(a, batch);
  const Tensor right =
      match_batch(match_depth(a, a.rank() - 1, b, std::max(b.rank() - 2, 0)), batch);

  std::vector<Var> axes;
  for (const Index& size : batch) {
    axes.emplace_back(batch.size() == 1 ? "b" : fmt::format("b{}", axes.size()), size);
  }
  Point in_left = broadcast_source(batch_of(left), as_indices(axes));
  Point in_right = broadcast_source(batch_of(right), as_indices(axes));
  if (a.rank() > 1) in_left.emplace_back(axes.emplace_back("i", a.shape()[a.rank() - 2]));
  if (b.rank() > 1) axes.emplace_back("j", b.shape().back());
  const Var k("k", a.shape().back());
  in_left.emplace_back(k);
  in_right.emplace_back(k);
  if (b.rank() > 1) in_right.emplace_back(axes.back());
  return compute("matmul", axes, sum({k}, left(in_left) * right(in_right)));
}

Tensor gemm(const Tensor& a, const Tensor& b, const std::optional<Tensor>& c,
            const GemmOptions& options) {
  expect_least_rank(a, 1, "the first factor");
  expect_rank(b, 2, "the second factor");
  const int a_depth = std::max(a.rank() - (options.transpose_a ? 2 : 1), 0);
  const int b_depth = options.transpose_b ? 1 : 0;
  const Tensor right = match_depth(a, a_depth, b, b_depth);
  std::vector<Var> axes;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (axis == a_depth) continue;
    const bool is_row = std::ssize(axes) + 2 == a.rank();
    axes.emplace_back(is_row ? "i" : fmt::format("b{}", axis), a.shape()[axis]);
  }
  Point in_left = as_indices(axes);
  const Var j = axes.emplace_back("j", b.shape()[1 - b_depth]);
  const Var k("k", a.shape()[a_depth]);
  in_left.insert(in_left.begin() + a_depth, k);
  const Expr term = a(in_left) * (options.transpose_b ? right(j, k) : right(k, j));
  Tensor product = compute("matmul", axes, sum({k}, term));

  std::optional<Tensor> bias;
  if (c && options.beta != 0) {  // As in BLAS, a zero beta hides even a NaN.
    expect_type(*c, a.type(), "the bias, like the factors,");
    bias = conform_broadcast(*c, product.shape(), "the bias");
  }
  if (!bias && options.alpha == 1) return product;
  return compute(bias ? "biased" : "scaled", product.shape(), [&](const Point& at) {
    const Expr value = scaled(product(at), options.alpha);
    return bias ? value + scaled(read_broadcast(*bias, at), options.beta) : value;
  });
}

Tensor grouped_matmul(const Tensor& x, const Tensor& weights, const Tensor& groups,
                      const std::optional<Tensor>& bias, bool transpose_weights) {
  expect_float(x, "the input");
  expect_rank(x, 2, "the input");
  expect_rank(weights, 3, "the weights");
  expect_indices(groups);
  expect_rank(groups, 2, "the group indices");
  const Tensor matrices = match_depth(x, 1, weights, transpose_weights ? 2 : 1);
  const Index& count = weights.shape()[0];
  const Var i("i", x.shape()[0]);
  const Var s("s", groups.shape()[1]);
  const Var j("j", weights.shape()[transpose_weights ? 1 : 2]);
  const Var k("k", x.shape()[1]);
  const Tensor picks = conform(groups, {i.extent(), s.extent()}, "the group indices");
  const std::string rule =
      fmt::format("a group index is out of range; it must lie in [0, {})", to_string(count));
  const Index group = checked_index(as_i64(picks(i, s)), count, rule);
  const auto picked = [&](const Expr& element) {
    return widen(guarded(count >= 1, element, rule));
  };
  const Expr weight = picked(transpose_weights ? matrices(group, j, k) : matrices(group, k, j));
  Expr total = sum({k}, widen(x(i, k)) * weight);
  if (bias) {
    expect_type(*bias, x.type(), "the bias, like the input,");
    total = total + picked(conform(*bias, {count, j.extent()}, "the bias")(group, j));
  }
  return compute("matmul", {i, s, j}, cast(x.type(), total));
}

}  // namespace tilewright::ops
