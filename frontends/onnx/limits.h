// What keeps a small file from making the importer run for long, or use much memory or stack.
// docs/onnx.md states these.
#pragma once

#include <cstdint>

namespace tilewright::onnx {

constexpr int64_t kOldestOpset = 1;
constexpr int64_t kNewestOpset = 29;

/// Subgraphs and function calls inside each other. The importer recurses over nothing else.
constexpr int kDeepestNesting = 64;

/// Iterations of one Loop, Scan or SequenceMap, and tensors in one sequence.
constexpr int64_t kMostIterations = 4096;

/// What unrolling, inlining and expanding sparse tensors may add to a model, in operations.
constexpr int64_t kMostExpansion = 100'000;
/// Data that is made or copied for that counts as one operation for each so many bytes.
constexpr int64_t kBytesPerOperation = 4096;

}  // namespace tilewright::onnx
