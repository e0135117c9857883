// Padding.
#pragma once

#include <optional>
#include <vector>

#include "te/ops/operands.h"

namespace tilewright::ops {

/// What a b c becomes with two more elements in front.
enum class PadMode : uint8_t {
  Constant,  // 0 0 a b c
  Edge,      // a a a b c
  Reflect,   // c b a b c
  Wrap,      // b c a b c
};

/// `pads` holds the leading pad of each axis, then the trailing ones. A negative pad removes
/// elements, before any are repeated. `fill` is a number or an element of a tensor, by default 0.
Tensor pad(const Tensor& x, const std::vector<Index>& pads, PadMode mode = PadMode::Constant,
           const std::optional<Expr>& fill = {});

/// Crops or pads with zeros to `shape`, equally at both ends. An odd element goes at the end.
Tensor center_crop_pad(const Tensor& x, const Shape& shape);

}  // namespace tilewright::ops
