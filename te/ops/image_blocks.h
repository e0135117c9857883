// Operators that move blocks of positions into another axis. They follow TensorFlow's definitions:
// the batch is axis 0, and the axes that `block` covers come right after it.
#pragma once

#include <vector>

#include "te/ops/window.h"

namespace tilewright::ops {

/// The position within a block becomes the slow part of the batch number.
Tensor space_to_batch(const Tensor& x, const std::vector<int64_t>& block);
Tensor batch_to_space(const Tensor& x, const std::vector<int64_t>& block);

/// For `x` of [n, channels, spatial...], the contents of each window as the channels of the result:
/// the tap is the slow part of a channel number.
Tensor image_patches(const Tensor& x, const Shape& kernel, const Window& window = {});

}  // namespace tilewright::ops
