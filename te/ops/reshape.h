// Operators that rearrange or repeat all elements of a tensor.
#pragma once

#include <vector>

#include "te/ops/operands.h"

namespace tilewright::ops {

/// Keeps the row-major order. One size may be -1, for whatever is left.
Tensor reshape(const Tensor& x, Shape shape);
/// A matrix whose columns run over `axis` and all later axes.
Tensor flatten(const Tensor& x, int64_t axis = 1);
/// Removes the given axes, which must have size 1.
Tensor squeeze(const Tensor& x, const Axes& axes);
/// Inserts axes of size 1. `axes` are their positions in the result.
Tensor unsqueeze(const Tensor& x, const Axes& axes);
/// Axis i of the result is axis `permutation[i]` of `x`.
Tensor transpose(const Tensor& x, const Axes& permutation);
/// Broadcasts `x` and `shape` against each other.
Tensor expand(const Tensor& x, const Shape& shape);
Tensor tile(const Tensor& x, const std::vector<Index>& repeats);

/// Whether a block's position is the slow part of a channel number (ONNX's DCR), or the fast part
/// (CRD, and PyTorch's pixel shuffle).
enum class BlockOrder : uint8_t { BlockMajor, ChannelMajor };

Tensor depth_to_space(const Tensor& x, int64_t block, BlockOrder order = BlockOrder::BlockMajor);
Tensor space_to_depth(const Tensor& x, int64_t block, BlockOrder order = BlockOrder::BlockMajor);

}  // namespace tilewright::ops
