// What holds for all the lanes of a vectorized loop at once.
#pragma once

#include <optional>

#include "ir/expr.h"

namespace tilewright {

/// The widest access of a GPU's thread. Every buffer starts at a multiple of it.
constexpr int64_t kWidestAccessBytes = 16;

/// The elements in such an access, which are called a run.
inline int64_t run_length(DType type) { return kWidestAccessBytes / byte_size(type); }

/// Lane 0's element, if the lanes' elements follow each other and one aligned access moves them.
std::optional<Load> whole_vector(const Load& element, const Var& lane);

/// An index without `lane` that is >= 0 exactly where `index` is, if there is one.
std::optional<Index> test_without_lane(const Index& index, const Var& lane);
/// `value` with all the tests replaced that can be.
Expr with_uniform_tests(const Expr& value, const Var& lane);

}  // namespace tilewright
