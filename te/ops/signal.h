// Fourier transforms, and the tables that go with them. The last axis of a signal holds the real
// part, and the imaginary part if it has size 2. te/ops/fourier.h has the method.
#pragma once

#include <optional>
#include <vector>

#include "te/ops/operands.h"

namespace tilewright::ops {

struct FourierOptions {
  /// The signal is cut to this length, or padded with zeros. By default, that of the axis.
  std::optional<Index> length = {};
  bool is_inverse = false;
  /// The signal is real, and the spectrum holds only its first length / 2 + 1 frequencies.
  bool is_one_sided = false;
};

Tensor fourier_transform(const Tensor& x, int64_t axis, const FourierOptions& options = {});

/// From [n, samples, 1 or 2] to [n, frames, frequencies, 2].
Tensor short_time_fourier_transform(const Tensor& x, const Index& step, const Index& length,
                                    const std::optional<Tensor>& window, bool is_one_sided);

/// The sum over k of coefficients[k] * cos(2 pi k i / period). The period is the size if the window
/// `is_periodic`, else one less.
Tensor cosine_window(DType type, const Index& size, const std::vector<double>& coefficients,
                     bool is_periodic);

/// Triangular filters from the frequencies of a one-sided transform to `bands` on the mel scale, as
/// [length / 2 + 1, bands]. The rate and the edges are numbers, in hertz.
Tensor mel_weights(DType type, const Index& bands, const Index& length, const Expr& sample_rate,
                   const Expr& lowest, const Expr& highest);

}  // namespace tilewright::ops
