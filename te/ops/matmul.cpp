#include "te/ops/matmul.h"

#include <algorithm>
#include <cmath>

#include "ir/error.h"
#include "ir/printer.h"
#include "te/ops/broadcast.h"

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
  expect_rank(a, 2, "the first factor");
  expect_rank(b, 2, "the second factor");
  const int a_depth = options.transpose_a ? 0 : 1;
  const int b_depth = options.transpose_b ? 1 : 0;
  const Tensor right = match_depth(a, a_depth, b, b_depth);
  const Var i("i", a.shape()[1 - a_depth]);
  const Var j("j", b.shape()[1 - b_depth]);
  const Var k("k", a.shape()[a_depth]);
  const Expr term =
      (options.transpose_a ? a(k, i) : a(i, k)) * (options.transpose_b ? right(j, k) : right(k, j));
  Tensor product = compute("matmul", {i, j}, sum({k}, term));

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

}  // namespace tilewright::ops
