// Declared reductions.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ir/expr.h"

namespace tilewright {

/// Folds tuples of values. `combine` must be associative and commutative, up to rounding, with
/// `identities` as its neutral element: schedules reorder and split reductions on that promise.
struct Reducer {
  using Tuple = std::vector<Expr>;

  std::string name;
  std::vector<Scalar> identities;
  std::function<Tuple(const Tuple& total, const Tuple& next)> combine;
  /// The member of the tuple that a stage holds. See te/tuples.h for several of them.
  size_t result = 0;
};

/// A sum of products accumulates with fused multiply-adds.
Reducer sum_reducer(DType type);
Reducer product_reducer(DType type);
Reducer min_reducer(DType type);
Reducer max_reducer(DType type);

/// Whether the two combine in the same way, from the same identities, whatever their names.
bool fold_alike(const Reducer& a, const Reducer& b);

enum class Tie : uint8_t { First, Last };

/// Folds (value, i64 position) pairs to the position of the extreme. A NaN beats any number.
Reducer argmin_reducer(DType type, Tie tie = Tie::First);
Reducer argmax_reducer(DType type, Tie tie = Tie::First);

}  // namespace tilewright
