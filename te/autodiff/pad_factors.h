// Takes the guards out of a sum of products, so that it runs like a convolution.
//
//   before   sum[r: 3](select(i + r >= 1 && i + r < 9, g[i + r - 1] * w[2 - r], 0))
//   after    padded[j: 10] = select(j >= 1 && j < 9, g[j - 1], 0)
//            sum[r: 3](padded[i + r] * w[2 - r])
#pragma once

#include <optional>
#include <vector>

#include "te/autodiff/flow.h"
#include "te/stage.h"

namespace tilewright::autodiff {

/// Whether `value` is one read, or the product of two. Each may be widened.
bool is_product_of_reads(const Expr& value);

/// Returns `flow` without the tests that depend on `reduced`, and with an amount that is safe to
/// evaluate anywhere. Returns nothing, and adds no stage, unless the amount is a product of reads
/// and those tests only keep the reads inside their tensors.
std::optional<Flow> pad_factors(const Flow& flow, const std::vector<Var>& reduced,
                                std::vector<Stage>& stages);

}  // namespace tilewright::autodiff
