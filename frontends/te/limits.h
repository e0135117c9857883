// What a kernel file may hold. Each limit is far above what a person writes, and low enough that
// the compiler neither runs out of stack nor takes minutes. docs/language.md lists them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tilewright::te {

constexpr size_t kMostFileBytes = 1 << 20;
constexpr size_t kLongestName = 128;
constexpr size_t kMostTokensInStatement = 20'000;
/// Brackets and signs inside each other.
constexpr int kDeepestNesting = 64;
/// Operations that each take the result of the one before, as in a + b + c.
constexpr int kLongestChain = 500;
/// The axes of a tensor and of the reductions around one place in its definition.
constexpr size_t kMostAxes = 24;
/// The product of those axes' constant extents.
constexpr int64_t kMostPoints = int64_t{1} << 48;
/// The variables and operations in one index, once it is multiplied out.
constexpr int kLargestIndex = 256;
/// Functions that call each other, and the parts that one statement has once they are inlined.
constexpr int kDeepestCalls = 16;
constexpr int kMostInlinedParts = 200'000;
/// The statements of one recurrence.
constexpr size_t kMostEquations = 64;
constexpr size_t kMostStages = 4000;
constexpr size_t kMostSteps = 1000;

}  // namespace tilewright::te
