// What the graph passes recognise in a stage. All of it is read from expressions, not from names.
#pragma once

#include <vector>

#include "ir/target.h"
#include "te/stage.h"

namespace tilewright {

/// The number of elements at the estimated sizes.
double estimated_elements(const Buffer& tensor);
/// The number of values that go into one element at the estimated sizes: 1 unless `stage` reduces.
double reduction_length(const Stage& stage);

/// The reads that `reader` makes of `tensor`.
std::vector<Load> reads_of(const Stage& reader, const Buffer& tensor);

/// Whether `stage` is an anchor: a contraction, or a reduction that slides a window over an
/// operand, as convolution and pooling do. Such a stage uses each element several times, and
/// decides the loops of its kernel.
bool is_anchor(const Stage& stage);

/// Whether `stage` is far larger than all its operands together, and than a core's first cache, at
/// some value of the symbolic sizes. A table of distances is.
bool is_expansion(const Stage& stage, const Target& target);

/// Whether `stage` is a map without arithmetic: a reshape, slice, padding or concatenation.
bool only_moves_data(const Stage& stage);

/// Whether `stage` holds all of one operand's elements in the same row-major order.
bool is_reshape(const Stage& stage);

}  // namespace tilewright
