// Which points of a reader's loops read a given element.
//
//   x[2 * h + r - 1] for h < 4, r < 3, at the element x[X]
//
//   X = 2 * q       r = 1            h = q
//   X = 2 * q + 1   r = 2 - 2 * t    h = q + t    for t < 2, where h < 4
#pragma once

#include <optional>
#include <vector>

#include "ir/expr.h"
#include "ir/rewrite.h"

namespace tilewright::autodiff {

/// The readers of some of a tensor's elements. The elements are numbered without gaps by `axes`, so
/// a sum over the readers does no work for those that a stride skips.
struct Readers {
  /// On the tensor's own axes: whether an element is among these, and then its value of `axes`.
  Expr covers = true;
  std::vector<Index> place;

  std::vector<Var> axes;
  /// These number the readers of one element.
  std::vector<Var> reduced;
  /// The reader's variables, in terms of `axes` and `reduced`, and where they are within range.
  Substitution point;
  Expr is_inside = true;
};

/// Inverts `read`, which is made at each point of `domain`. `element` has one axis for each of the
/// tensor's. No two results cover the same element. Returns nothing if the indices depend on data,
/// or are not built from sums, constant or symbolic factors, quotients and remainders.
std::optional<std::vector<Readers>> invert_read(const Load& read, const std::vector<Var>& domain,
                                                const std::vector<Var>& element);

}  // namespace tilewright::autodiff
