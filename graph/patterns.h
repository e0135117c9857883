// What the graph passes recognise in a stage. All of it is read from expressions, not from names.
#pragma once

#include <vector>

#include "te/stage.h"

namespace tilewright {

/// The number of elements at the typical sizes.
double typical_elements(const Buffer& tensor);
/// The number of values that go into one element at the typical sizes: 1 unless `stage` reduces.
double typical_steps(const Stage& stage);

/// The reads that `reader` makes of `tensor`.
std::vector<Load> reads_of(const Stage& reader, const Buffer& tensor);

/// Whether `stage` is a contraction or slides a window over an operand, as convolution and pooling
/// do. Such a stage uses each element several times, and decides the loops of its kernel.
bool is_heavy(const Stage& stage);

/// The two factors, if `stage` is a sum of products of 32- or 64-bit floats. Else null.
const std::vector<Expr>* summed_factors(const Stage& stage);

/// Whether `stage` is a map without arithmetic: a reshape, slice, padding or concatenation.
bool only_moves_data(const Stage& stage);

/// Whether `stage` holds all of one operand's elements in the same row-major order.
bool is_reshape(const Stage& stage);

}  // namespace tilewright
