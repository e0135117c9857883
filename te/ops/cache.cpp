#include "te/ops/cache.h"

namespace tilewright::ops {

Tensor extend_cache(const Tensor& past, const Tensor& fresh,
                    const std::function<Index(const Index&)>& start, const Index& common,
                    const Index& length) {
  expect_type(past, fresh.type(), "the past, like the new rows,");
  expect_rank(past, 4, "the past");
  Shape shape = fresh.shape();
  const Index rows = std::exchange(shape[2], past.shape()[2]);
  const Tensor old = conform(past, shape, "the past");
  const Index old_rows = std::exchange(shape[2], length);
  const Expr zero = constant(fresh.type(), 0);
  return compute("cache", shape, [&](const Point& at) {
    const Index row = at[2] - start(at[0]);
    const Expr later = select(in_range(row, rows), fresh(at[0], at[1], row, at[3]),
                              select(row < 0 && at[2] < old_rows, old(at), zero));
    return select(at[2] < min(common, old_rows), old(at), later);
  });
}

}  // namespace tilewright::ops
