// Compiled gradients against the interpreter, whose results tests/te checks by finite differences.
#include <gtest/gtest.h>

#include <cmath>

#include "driver/tilewright.h"
#include "tests/te/functions.h"

namespace tilewright {
namespace {

void expect_compiles_right(const TestFunction& function, bool optimize, double tolerance = 1e-9) {
  SCOPED_TRACE(function.name + "\n" + to_string(collect(function.outputs, function.inputs)));
  const std::vector<Array> wanted = function.interpreted();
  const std::vector<InputView> arguments(function.arguments.begin(), function.arguments.end());
  const std::vector<Array> got = Pipeline(function.inputs, function.outputs)
                                     .jit({.threads = 2, .optimize = optimize})
                                     .run(arguments);
  for (size_t k = 0; k < wanted.size(); ++k) {
    ASSERT_EQ(got[k].dims(), wanted[k].dims());
    for (int64_t i = 0; i < wanted[k].size(); ++i) {
      const double value = wanted[k].at(i).real();
      ASSERT_NEAR(got[k].at(i).real(), value, tolerance * (1 + std::abs(value)))
          << "element " << i << " of " << function.outputs[k].name();
    }
  }
}

TEST(CompiledGradients, OfOperators) {
  for (const TestFunction& function : operator_functions()) {
    expect_compiles_right(function.backward(), true);
  }
}

TEST(CompiledGradients, OfEmptyTensors) {
  for (const TestFunction& function : operator_functions(1, 0, 1)) {
    if (!collect(function.outputs).sizes().empty())
      expect_compiles_right(function.backward(), true);
  }
}

TEST(CompiledGradients, OfRandomFunctions) {
  for (uint64_t seed = 0; seed < function_count(60); ++seed) {
    expect_compiles_right(random_function(seed).backward(), seed % 4 != 0);
  }
}

TEST(CompiledGradients, OfBlockedLayersWithConstantWeights) {
  const auto weights = [](std::vector<int64_t> dims) {
    return constant_tensor("w", random_array(DType::F32, std::move(dims), 7));
  };
  TestFunction function{"layers"};
  const Tensor x = function.input({Var::size("n", 2), 5, 13, 12}, DType::F32);
  const Tensor first = weights({20, 5, 3, 3});
  const Tensor second = weights({18, 10, 3, 3});
  const ops::Window halving{.strides = {2, 2}, .pads = {1, 1, 1, 1}};
  const Tensor hidden = ops::sigmoid(ops::conv(x, first, {}, halving));
  const Tensor y = ops::average_pool(ops::conv(hidden, second, {}, {}, 2), {3, 3}, halving);
  function.outputs = gradients({y}, {function.input(y.shape(), DType::F32)}, {x, first, second});
  function.outputs.push_back(y);
  expect_compiles_right(function, true, 1e-4);
}

}  // namespace
}  // namespace tilewright
