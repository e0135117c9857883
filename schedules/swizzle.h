// Shared memory serves 128 bytes at once, if they lie in different banks: eight runs of 16 bytes,
// each at another place in its line. A tile is written along its rows and read down its columns. So
// each row moves the four pairs of runs in a line round by an amount of its own, and may swap the
// two runs of each pair:
//
//   row      0 1 2 3 4 5 6 7
//   turn     0 1 2 3 1 2 3 0
//   swap     . x . x . x . x
//
// Then one run of eight rows has no conflict, and neither has a pair of four neighbouring rows, or
// of every other row. Shorter rows share a line, and turn together. In longer ones every other line
// swaps, for threads that take every other run.
#pragma once

#include "ir/expr.h"

namespace tilewright {

bool can_swizzle(DType type, const Shape& stored);

/// Where in its row an element of `buffer` lies.
Index swizzled_column(const Buffer& buffer, const Index& row, const Index& column);

}  // namespace tilewright
