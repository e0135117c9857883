// Comparing the outputs of two ways to run a program.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "codegen/halide/halide_kernel.h"
#include "ir/printer.h"
#include "te/stage.h"

namespace tilewright {

/// What `interpret` computes, but with Halide.
inline std::vector<Array> run_with_halide(const Program& program, const std::vector<Array>& inputs,
                                          const HalideOptions& options = {}) {
  HalideKernel kernel(program, options);
  std::vector<Array> outputs = kernel.bind(inputs);
  kernel.run();
  return outputs;
}

/// Without a tolerance the bits must be the same, except that one NaN is as good as another.
inline testing::AssertionResult agree(const Program& program, const std::vector<Array>& got,
                                      const std::vector<Array>& wanted, double tolerance = 0) {
  const auto is_close = [&](const Scalar& x, const Scalar& y) {
    if (x == y || (std::isnan(x.real()) && std::isnan(y.real()))) return true;
    return is_float(y.type()) && std::isfinite(y.real()) &&
           std::abs(x.real() - y.real()) < tolerance * (1 + std::abs(y.real()));
  };
  for (size_t k = 0; k < wanted.size(); ++k) {
    if (got.at(k).dims() != wanted[k].dims()) {
      return testing::AssertionFailure() << "output " << k << " has another shape";
    }
    for (int64_t i = 0; i < wanted[k].size(); ++i) {
      if (is_close(got[k].at(i), wanted[k].at(i))) continue;
      return testing::AssertionFailure()
             << "element " << i << " is " << to_string(got[k].at(i)) << ", not "
             << to_string(wanted[k].at(i)) << ", in\n"
             << to_string(without_dead_stages({program.stages, {program.outputs[k]}}));
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace tilewright
