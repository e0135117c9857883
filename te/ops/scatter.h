// Copies of a tensor with some elements updated. A negative index counts from the end, and one out
// of range makes the call fail.
#pragma once

#include <functional>
#include <optional>

#include "te/ops/indices.h"

namespace tilewright::ops {

/// Add, Mul, Min or Max. With none, the last update of an element replaces it.
using Combine = std::optional<Op>;

/// At each point of `axes` where `condition` holds, in order, `value` is combined into the element
/// at `target`. An extent may depend on the axes before it, and on data.
struct Update {
  std::vector<Var> axes;
  std::vector<Index> target;
  Expr value;
  Combine combine = {};
  Expr condition = true;
};

/// `x` after an update that is written as expressions. Here a negative index is out of range.
Tensor update(std::string name, const Tensor& x, const Update& written);

/// Writes `updates` where `take_elements` would read: ONNX's ScatterElements.
Tensor scatter_elements(const Tensor& x, const Tensor& indices, const Tensor& updates,
                        int64_t axis = 0, Combine combine = {});
/// Writes `updates` where `take_points` would read: ONNX's ScatterND.
Tensor scatter_points(const Tensor& x, const Tensor& indices, const Tensor& updates,
                      Combine combine = {}, BadIndices policy = BadIndices::Fail);

/// The mean of each element of `x` and its updates. `add` is one of the above with Op::Add.
/// Integers round toward minus infinity.
Tensor scatter_mean(const Tensor& x, const Tensor& updates,
                    const std::function<Tensor(const Tensor& x, const Tensor& updates)>& add);

/// Writes each sample of `update` along `axis` of `cache`, from that sample's element of `starts`
/// on, or else from 0: ONNX's TensorScatter. Only if it `wraps` may it run past the end.
Tensor update_cache(const Tensor& cache, const Tensor& update, const std::optional<Tensor>& starts,
                    int64_t axis = -2, bool wraps = false);

}  // namespace tilewright::ops
