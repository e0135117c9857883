// The fast Fourier transform of each row of a tensor, as ordinary stages.
//
// Stockham's passes need no reordering. After some of them, each row holds the transforms of length
// L of its N / L interleaved subsequences. A pass of radix r turns those by their twiddles, and
// joins r at a time. It is a map that picks a leg of the butterfly by a short axis; see
// te/short_axes.h.
//
// A length with a large prime factor becomes a convolution of a length without one, as Bluestein
// showed. Very short and symbolic lengths are matrix products.
#pragma once

#include "te/tensor.h"

namespace tilewright::ops {

/// From [rows, length, 1 or 2] to [rows, count, 2]: the first `count` frequencies, times `scale`.
/// `sign` is that of the exponent.
Tensor transform_rows(const Tensor& x, const Index& count, int sign, const Expr& scale);

/// `steps` / `period` of a full turn, as f64. Whole turns go first, which is exact.
Expr angle(const Index& steps, const Index& period);

}  // namespace tilewright::ops
