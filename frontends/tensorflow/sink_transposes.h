// Keeps feature maps channels-first from one convolution to the next.
//
// The importer wraps each layer in two transpositions. This pass moves the second one past the
// stages that read it, until it meets the next layer's first and the two cancel:
//
//   a[n, h, w, c] = conv[n, c, h, w]
//   b[n, h, w, c] = max(a[n, h, w, c], 0)     ->     b[n, c, h, w] = max(conv[n, c, h, w], 0)
//   d[n, c, h, w] = b[n, h, w, c]
//
// It looks only at expressions, so it serves every operator, and the graph passes then find what
// they would in an ONNX model. Each tensor keeps its own order wherever it is still read so.
#pragma once

#include <unordered_set>

#include "graph/graph.h"

namespace tilewright::tensorflow {

/// `transposed` are the stages that move a layer's channels last. No reader is led past a tensor of
/// `kept`: its gradient must count them all.
void sink_transposes(Graph& graph, const std::unordered_set<Buffer>& transposed,
                     const std::unordered_set<Buffer>& kept);

}  // namespace tilewright::tensorflow
