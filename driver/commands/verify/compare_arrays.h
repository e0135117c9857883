// Whether two arrays agree, and where they do not.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "te/array.h"

namespace tilewright {

/// Floats may differ by absolute + relative * |expected|. What is not set follows from the type and
/// from the largest expected magnitude.
struct Tolerance {
  std::optional<double> relative;
  std::optional<double> absolute;
  /// One quantisation step, which integers and floats may differ by too.
  double step = 0;
  /// Where products round their factors, the errors of a sum follow its terms, not its result. The
  /// default for `absolute` is then at least this part of the largest magnitude.
  double rounded_factors = 0;

  [[nodiscard]] bool is_given() const { return relative || absolute; }
};

struct Comparison {
  double largest_error = 0;
  /// "3 of 10 elements differ; at [0, 2] it is 1.5, but 2 is expected". Empty if they agree.
  std::string difference;
};

/// Looks only at `positions`, if given.
Comparison compare_arrays(const Array& found, const Array& expected, const Tolerance& tolerance,
                          const std::vector<int64_t>* positions = nullptr);

}  // namespace tilewright
