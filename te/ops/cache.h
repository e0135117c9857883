// A cache of keys or values in which each sequence has a length of its own.
#pragma once

#include <functional>

#include "te/ops/operands.h"

namespace tilewright::ops {

/// [B, G, `length`, D]: for sequence b the first `start(b)` rows of `past`, then the rows of
/// `fresh`, and then zeros. No start lies below `common`, so those rows are all the past's own.
Tensor extend_cache(const Tensor& past, const Tensor& fresh,
                    const std::function<Index(const Index&)>& start, const Index& common,
                    const Index& length);

}  // namespace tilewright::ops
