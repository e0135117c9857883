// Functions of f64 tensors whose gradients the tests check.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "te/tensor.h"

namespace tilewright {

struct TestFunction {
  std::string name;
  std::vector<Tensor> inputs = {};
  /// One for each input.
  std::vector<Array> arguments = {};
  std::vector<Tensor> outputs = {};

  /// Adds an input with random elements. A symbolic size takes its estimate.
  Tensor input(const Shape& shape, DType type = DType::F64, int64_t integer_limit = 2);
  Tensor input(const Array& values);

  /// The function from the inputs, and one random seed for each output, to the gradients of the
  /// float inputs.
  [[nodiscard]] TestFunction backward() const;
  [[nodiscard]] std::vector<Array> interpreted() const;
};

/// A few stages of random arithmetic, selects, reductions and scatters, with random indices.
TestFunction random_function(uint64_t seed);

/// How many random functions to try: `usual` times TILEWRIGHT_TEST_EFFORT.
uint64_t function_count(uint64_t usual);

/// The library's operators, in the forms that differentiate in different ways. Some have symbolic
/// sizes, and get arguments of these.
std::vector<TestFunction> operator_functions(int64_t batch = 2, int64_t height = 6,
                                             int64_t width = 5);

}  // namespace tilewright
