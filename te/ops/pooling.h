// Pooling over any number of spatial axes.
#pragma once

#include "te/ops/window.h"

namespace tilewright::ops {

Tensor max_pool(const Tensor& x, const Shape& kernel, const Window& window = {});
/// The position of each maximum in the flattened `x`, the first on a tie. With `column_major`, the
/// spatial axes are flattened in reverse order.
Tensor max_pool_positions(const Tensor& x, const Shape& kernel, const Window& window = {},
                          bool column_major = false);
/// With `count_pads`, padding counts as zeros. What ceil_mode adds beyond it never counts.
Tensor average_pool(const Tensor& x, const Shape& kernel, const Window& window = {},
                    bool count_pads = false);
Tensor lp_pool(const Tensor& x, const Shape& kernel, const Window& window = {}, int64_t p = 2);

/// These leave each spatial axis with size 1.
Tensor global_max_pool(const Tensor& x);
Tensor global_average_pool(const Tensor& x);
Tensor global_lp_pool(const Tensor& x, int64_t p = 2);

}  // namespace tilewright::ops
