// What Squeeze without axes leaves open.
//
// A compiled tensor has one rank, so a symbolic axis stays even where its size turns out to be 1.
// Such an axis is loose. That does no harm until an operator would mean something else without it,
// and then the call must fail.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "te/tensor.h"

namespace tilewright {

/// How an operator depends on the ranks of its operands.
enum class RankUse : uint8_t {
  /// As a reshape does: the elements are all that counts.
  None,
  /// It lines its operands up from the last axis, and broadcasts them.
  Broadcasts,
  /// It works along the last axis of its first operand, and keeps the others.
  LastAxis,
  Any
};

class LooseAxes {
 public:
  /// Removes the axes that are 1, and notes the symbolic ones as loose in the node's result.
  Tensor squeeze_all(const Tensor& x);

  /// For each node: returns what its sizes must satisfy, and notes the loose axes of its results.
  std::vector<SizeCheck> follow(RankUse use, const std::vector<Tensor>& operands,
                                const std::vector<Tensor>& results = {});

 private:
  /// Each counts from the last axis, which is 0.
  using Axes = std::vector<int>;

  [[nodiscard]] Axes axes_of(const Tensor& tensor) const;
  Axes follow_broadcast(const std::vector<Tensor>& operands, std::vector<SizeCheck>& checks) const;

  std::unordered_map<Buffer, Axes> axes_;
};

}  // namespace tilewright
