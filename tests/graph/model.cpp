#include "tests/graph/model.h"

#include <gtest/gtest.h>

#include <cmath>
#include <regex>

#include "te/ops/ops.h"

namespace tilewright {
void expect_close(const Array& found, const Array& expected) {
  ASSERT_EQ(found.type(), expected.type());
  ASSERT_EQ(found.dims(), expected.dims());
  for (int64_t i = 0; i < found.size(); ++i) {
    const double a = found.at(i).real();
    const double b = expected.at(i).real();
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    ASSERT_TRUE(std::isfinite(b)) << a << " in place of " << b << " at " << i;
    ASSERT_NEAR(a, b, 1e-4 * (1 + std::abs(b))) << "at " << i;
  }
}

Tensor TestModel::input(const std::string& name, Shape shape, DType type) {
  return builder_.add_input(name, type, std::move(shape));
}

Tensor TestModel::constant(const std::string& name, Array data) {
  return builder_.add_constant(name, std::move(data));
}

Tensor TestModel::weights(std::vector<int64_t> dims) {
  return constant("w", random_array(DType::F32, std::move(dims), ++seed_));
}

Tensor TestModel::node(const std::string& name, const Tensor& result) {
  return builder_.add_node({name, "Test"}, {result}).front();
}

Tensor TestModel::conv(const Tensor& x, int64_t filters, int64_t kernel, int64_t groups) {
  const Tensor taps = weights({filters, x.shape()[1].value() / groups, kernel, kernel});
  const Tensor bias = weights({filters});
  return node("conv", ops::conv(x, taps, bias, {.auto_pad = ops::AutoPad::SameUpper}, groups));
}

Tensor TestModel::random_operator(uint64_t choice, const Tensor& a, const Tensor& b) {
  const int64_t channels = a.shape()[1].value();
  switch (choice % 11) {
    case 0: return ops::tanh(conv(a, channels));
    case 1: return conv(a, channels, 1, 2);
    case 2: return batch_norm(a);
    case 3: return ops::add(a, b);
    case 4: return ops::mul(a, ops::sigmoid(a));
    case 5: return ops::softmax(a, {1});
    case 6: return ops::max_pool(a, {3, 3}, {.pads = {1, 1, 1, 1}});
    case 7: return ops::mul(a, ops::sigmoid(ops::global_average_pool(b)));
    case 8: return ops::transpose(a, {0, 1, 3, 2});
    case 9: return ops::slice(ops::concat({a, b}, 1), {{1, 1, channels + 1}});
    default: return ops::reshape(ops::transpose(a, {0, 2, 1, 3}), a.shape());
  }
}

Tensor TestModel::batch_norm(const Tensor& x) {
  const auto parameter = [&] { return weights({x.shape()[1].value()}); };
  const std::vector<Tensor> p = {parameter(), parameter(), parameter(), ops::exp(parameter())};
  return node("norm", ops::batch_norm(x, p[0], p[1], p[2], p[3]));
}

Graph TestModel::finish(const std::vector<Tensor>& outputs) {
  for (const Tensor& output : builder_.add_node({"rest", "Test"}, outputs)) {
    builder_.add_output("out", output);
  }
  return std::move(builder_).finish();
}

Plan TestModel::checked_plan(const std::vector<Tensor>& outputs, const PassOptions& options,
                             const SizeValues& sizes) {
  const Graph graph = finish(outputs);
  const std::vector<Array> inputs = map_each(graph.inputs, [&](const Port& port) {
    return random_array(port.tensor.type(), evaluate_shape(port.tensor.shape(), sizes), ++seed_);
  });
  Plan plan = plan_kernels(graph, options);
  const std::vector<Array> expected = interpret(graph.program, inputs);
  const std::vector<Array> found = run_kernels(plan, inputs, sizes);
  for (size_t i = 0; i < expected.size(); ++i) expect_close(found.at(i), expected[i]);
  return plan;
}

Plan plan_kernels(Graph graph, const PassOptions& options) {
  fold_graph(graph, options);
  return plan_folded(std::move(graph), options);
}

std::vector<Array> run_kernels(const Plan& plan, const std::vector<Array>& inputs,
                               const SizeValues& sizes) {
  std::unordered_map<Buffer, Array> stored;
  std::unordered_map<Buffer, Layout> layouts;
  for (size_t i = 0; i < inputs.size(); ++i) stored.emplace(plan.inputs[i].tensor, inputs[i]);
  const auto fill_views = [&] {
    for (const Stage& view : plan.views.stages) {
      const auto is_stored = [&](const Buffer& tensor) { return stored.contains(tensor); };
      if (is_stored(view.tensor) || !std::ranges::all_of(view.operands(), is_stored)) continue;
      stored.emplace(view.tensor, interpret(view, stored, sizes));
      layouts[view.tensor] = view.layout;
    }
  };
  fill_views();
  for (const Kernel& kernel : plan.kernels) {
    std::unordered_map<Buffer, Array> local;
    for (const Stage& stage : kernel.program.stages) {
      const bool is_input = stage.as<Input>() != nullptr;
      EXPECT_TRUE(!is_input || stage.layout == layouts[stage.tensor]) << stage.name();
      local.emplace(stage.tensor, interpret(stage, is_input ? stored : local, sizes));
    }
    for (const Buffer& result : kernel.program.outputs) {
      EXPECT_TRUE(stored.emplace(result, local.at(result)).second) << "written twice";
      layouts[result] = kernel.program.stage(result).layout;
    }
    fill_views();
  }
  return map_each(plan.outputs, [&](const Port& output) { return stored.at(output.tensor); });
}

std::vector<std::string> stage_names(const Plan& plan) {
  return map_each(plan.kernels, [](const Kernel& kernel) {
    std::vector<std::string> names;
    for (const Stage& stage : kernel.program.stages) {
      if (stage.is_computed()) names.push_back(stage.name());
    }
    return std::regex_replace(join(names, " "), std::regex(R"(_\d+\b)"), "");
  });
}

std::vector<std::string> result_layouts(const Plan& plan) {
  return map_each(plan.kernels, [](const Kernel& kernel) {
    const Stage& result = kernel.program.stages.back();
    return describe(result.layout, result.tensor.rank());
  });
}

}  // namespace tilewright
