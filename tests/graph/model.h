// Builds small graphs for the tests, and checks that planning keeps their results.
#pragma once

#include <string>
#include <vector>

#include "graph/graph_builder.h"
#include "graph/plan.h"
#include "te/interpreter.h"

namespace tilewright {

class TestModel {
 public:
  Tensor input(const std::string& name, Shape shape, DType type = DType::F32);
  Tensor constant(const std::string& name, Array data);
  /// Random values in [-1, 1).
  Tensor weights(std::vector<int64_t> dims);
  /// Records the stages behind `result` as one operator.
  Tensor node(const std::string& name, const Tensor& result);

  /// With a bias, and padded to keep the size.
  Tensor conv(const Tensor& x, int64_t filters, int64_t kernel = 3, int64_t groups = 1);
  Tensor batch_norm(const Tensor& x);
  /// One of many operators on square images of one shape, which it keeps.
  Tensor random_operator(uint64_t choice, const Tensor& a, const Tensor& b);

  Graph finish(const std::vector<Tensor>& outputs);
  /// Plans the graph, and expects its kernels to compute what it does on random inputs.
  Plan checked_plan(const std::vector<Tensor>& outputs, const PassOptions& options = {},
                    const SizeValues& sizes = {});

 private:
  GraphBuilder builder_;
  uint64_t seed_ = 0;
};

/// Runs all the passes.
Plan plan_kernels(Graph graph, const PassOptions& options);

void expect_close(const Array& found, const Array& expected);

/// Interprets the kernels in order. Each sees only the inputs that it declares.
std::vector<Array> run_kernels(const Plan& plan, const std::vector<Array>& inputs,
                               const SizeValues& sizes = {});

/// For each kernel, the names of its computed stages without numbers: "padded conv biased".
std::vector<std::string> stage_names(const Plan& plan);
/// For each kernel, the layout of its result: "NCHW8c".
std::vector<std::string> result_layouts(const Plan& plan);

}  // namespace tilewright
