// The loops that sort one row.
//
// A heap holds the best candidates so far, with the worst of them on top. Each candidate that comes
// before the top replaces it, and at the end the heap is emptied from the back of the row to its
// front. Keeping k of n candidates takes O(n log k) time at most, and O(k) memory.
#pragma once

#include <functional>

#include "ir/stmt.h"
#include "te/stage.h"

namespace tilewright {

/// `key` is that of `candidate`. `write` stores a candidate's number at a rank.
Stmt lower_sort(const Sort& sort, const Var& candidate, const Expr& key,
                const std::function<Stmt(const Index& rank, const Expr& number)>& write);

}  // namespace tilewright
