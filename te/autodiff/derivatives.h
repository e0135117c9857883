// The chain rule inside one scalar expression.
//
//   value   select(i >= 1, sin(x[i - 1]) * w[i], 0), with the seed g[i]
//   flows   to x[i - 1]: g[i] * w[i] * cos(x[i - 1]), where i >= 1
//           to w[i]:     g[i] * sin(x[i - 1]),        where i >= 1
#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "te/autodiff/flow.h"

namespace tilewright::autodiff {

/// Sends `seed` from `value` down to each distinct read of a `varied` tensor. Each shared node is
/// visited once. `stored` is a read that gives `value`, which saves computing that again.
std::vector<ReadFlow> flows_to_reads(const Expr& value, const Flow& seed,
                                     const std::unordered_set<Buffer>& varied,
                                     const std::optional<Expr>& stored = std::nullopt);

}  // namespace tilewright::autodiff
