// Non-maximum suppression: of boxes that overlap, the one with the highest score stays.
#pragma once

#include <optional>

#include "te/ops/operands.h"

namespace tilewright::ops {

struct SuppressionOptions {
  /// The most boxes to keep for each image and class. An integer.
  Expr limit = 0;
  /// A box goes if its intersection over union with one that stays is above this.
  Expr most_overlap = 0.0;
  /// Only a box whose score is above this can stay.
  std::optional<Expr> score_threshold = {};
  /// A box is its centre and its sizes, not two opposite corners.
  bool is_centred = false;
};

/// `boxes` is [images, boxes, 4] and `scores` is [images, classes, boxes]. Returns i64[kept, 3]:
/// image, class and box, by falling score within a class.
Tensor non_max_suppression(const Tensor& boxes, const Tensor& scores,
                           const SuppressionOptions& options);

}  // namespace tilewright::ops
