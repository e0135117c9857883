#include "te/ops/selection.h"

#include "te/ops/broadcast.h"
#include "te/ops/cumulative.h"
#include "te/ops/elementwise.h"
#include "te/ops/generate.h"
#include "te/ops/reshape.h"
#include "te/ops/scatter.h"
#include "te/ops/slice.h"
#include "te/ops/top_k.h"

namespace tilewright::ops {
namespace {

Tensor as_vector(const Tensor& x) { return reshape(x, {element_count(x.shape())}); }

/// Where a vector of booleans is true.
Tensor true_positions(const Tensor& flags) {
  const Var r("r", flags.shape()[0]);
  const Tensor ones = ops::cast(flags, DType::I64);
  const Tensor places = cumulative_sum(ones, 0, {.is_exclusive = true});
  const Var i("i", size_from("count", sum({r}, ones(r)), estimate(r.extent())));
  return scatter("positions", {{i}, {r}, Index(0), flags(r), Index(r), {to_index(places(r))}, {}});
}

/// For each slice along `axis`, how many come before it in dictionary order.
Tensor slice_ranks(const Tensor& x, int axis) {
  const Index& count = x.shape()[axis];
  Shape shape = x.shape();
  shape[axis] = 1;
  const Index length = element_count(shape);
  const auto element = [&](const Index& slice, const Index& position) {
    Point at = unravel(position, shape);
    at[axis] = slice;
    const Expr value = x(at);
    return x.type() == DType::Bool ? cast(DType::U8, value) : value;
  };
  const Tensor precedes = compute("precedes", {count, count}, [&](const Index& a, const Index& b) {
    const Var k("k", length);
    const auto first_where = [&](const Expr& holds) {
      return minimum({k}, choose(holds, Index(k), length));
    };
    // NaN counts as the largest value.
    const auto below = [&](const Index& low, const Index& high) {
      return element(low, k) < element(high, k) ||
             (is_nan(element(high, k)) && !is_nan(element(low, k)));
    };
    return first_where(below(b, a)) < first_where(below(a, b));
  });
  return compute("ranks", {count}, [&](const Index& a) {
    const Var b("b", count);
    return sum({b}, cast(DType::I64, precedes(a, b)));
  });
}

/// The position of each number in a permutation.
Tensor inverted(const Tensor& permutation) {
  const Tensor numbers = integer_range(DType::I64, 0, permutation.shape()[0]);
  return scatter_elements(numbers, permutation, numbers);
}

}  // namespace

Tensor nonzero(const Tensor& x) {
  const Tensor flags = map_elements("flags", as_vector(x), [&](const Expr& value) {
    return not_equal(value, constant(x.type(), 0));
  });
  const Tensor positions = true_positions(flags);
  return compute("nonzero", {x.rank(), positions.shape()[0]},
                 [&](const Index& axis, const Index& i) {
                   Expr coordinate = Index(0);
                   Expr rest = positions(i);
                   for (int a = x.rank() - 1; a >= 0; --a) {
                     coordinate = choose(equal(axis, a), rest % Expr(x.shape()[a]), coordinate);
                     rest = rest / Expr(x.shape()[a]);
                   }
                   return coordinate;
                 });
}

Tensor compress(const Tensor& x, const Tensor& condition, std::optional<int64_t> axis) {
  expect_type(condition, DType::Bool, "the condition");
  expect_rank(condition, 1, "the condition");
  return take(axis ? x : as_vector(x), true_positions(condition), axis.value_or(0));
}

Unique unique(const Tensor& x, std::optional<int64_t> axis, bool is_sorted) {
  const Tensor keys = axis ? slice_ranks(x, resolve_axis(*axis, x.rank())) : as_vector(x);
  const Index& total = keys.shape()[0];
  const TopK sorted = top_k(keys, total, 0, Order::Ascending);
  const Tensor starts_run = compute("starts_run", {total}, [&](const Index& i) {
    return select(i >= 1, not_equal(sorted.values(i), sorted.values(i - 1)), true);
  });
  const Tensor starts = true_positions(starts_run);
  const Index& count = starts.shape()[0];
  const Tensor runs = map_elements("runs", cumulative_sum(ops::cast(starts_run, DType::I64), 0),
                                   [](const Expr& started) { return started - 1; });

  Tensor firsts = take(sorted.positions, starts);
  Tensor inverse = scatter_elements(runs, sorted.positions, runs);
  Tensor counts = compute("counts", {count}, [&](const Index& i) {
    return select(i + 1 < count, starts(i + 1), total) - starts(i);
  });
  if (!is_sorted) {
    const TopK met = top_k(firsts, count, 0, Order::Ascending);
    firsts = met.values;
    inverse = take(inverted(met.positions), inverse);
    counts = take(counts, met.positions);
  }
  return {take(axis ? x : keys, firsts, axis.value_or(0)), firsts, inverse, counts};
}

}  // namespace tilewright::ops
