// What two right ways to compute a quantised model may disagree on. A value that is almost a tie
// can round to either side, and in a deep model each such step moves the layers after it.
#pragma once

#include <optional>

#include "graph/graph.h"

namespace tilewright {

/// The distance between neighbouring values of `tensor`, if it holds rounded levels or what they
/// stand for, and else 0.
double quantization_step(const Program& program, const Buffer& tensor);

/// The model with each rounding moved by a small part of a step, so that a few values take the next
/// level. Nothing if it has no roundings.
std::optional<Graph> with_nudged_roundings(Graph graph);

/// Whether `found` lies about as near to `expected` as the results of the nudged model do to
/// those of the model itself.
bool is_within_drift(const Array& found, const Array& expected, const Array& nudged,
                     const Array& plain);

}  // namespace tilewright
