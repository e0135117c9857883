// The loops that sort one row. Keys become unsigned integers in the wanted order, and the sizes
// decide how those are sorted:
//
//   a short row        the rank of each is counted in vectors
//   a few of many      vectors find the candidates that beat the worst so far, for a heap
//   otherwise          a radix sort, byte by byte
#pragma once

#include <functional>

#include "ir/stmt.h"
#include "te/stage.h"

namespace tilewright {

/// `key` is that of `candidate`. `write` stores a candidate's number at a rank.
Stmt lower_sort(const Sort& sort, const Var& candidate, const Expr& key,
                const std::function<Stmt(const Index& rank, const Expr& number)>& write);

}  // namespace tilewright
