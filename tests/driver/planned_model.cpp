#include "tests/driver/planned_model.h"

#include <gtest/gtest.h>

#include "codegen/library/loaded_model.h"
#include "codegen/llvm/targets.h"
#include "driver/compile/build_model.h"
#include "frontends/te/importer.h"
#include "schedules/cpu/space.h"

namespace tilewright {
namespace {

ModelPlan plan_for(const Graph& graph, const Target& target, const Trial& trial) {
  const auto chooser = [&](const Knob& knob) {
    const auto pick = trial.config.find(knob.topic);
    const bool is_picked = pick != trial.config.end() && contains(knob.options, pick->second);
    return is_picked ? pick->second : knob.options.front();
  };
  ModelPlan plan{
      plan_kernels(graph, {.target = target, .constraints = {trial.pinned}, .chooser = chooser})};
  for (size_t i = 0; trial.seed && i < plan.kernels.size(); ++i) {
    Choices choices = Choices::at_random(mix_hash(*trial.seed, i));
    plan.user_schedules.emplace(i, cpu_schedule(plan.kernels[i].program, target, choices));
  }
  return plan;
}

}  // namespace

Model kernel_file(const std::string& text, const ImportOptions& options) {
  return te::import_model(te::Source("k.te", text), options);
}

SizeValues named_sizes(const Graph& graph, const std::map<std::string, int64_t>& values) {
  SizeValues sizes;
  for (const Var& size : graph.program.sizes()) sizes.emplace(size, values.at(size.name()));
  return sizes;
}

Plan checked_build(const Graph& graph, const Trial& trial) {
  uint64_t seed = 0;
  const std::vector<Array> inputs = map_each(graph.inputs, [&](const Port& port) {
    return random_array(port.tensor.type(), evaluate_shape(port.tensor.shape(), trial.sizes),
                        ++seed);
  });
  const std::vector<Array> expected = interpret(graph.program, inputs);
  for (const char* name : {"x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64"}) {
    SCOPED_TRACE(name);
    const Target target = resolve_target(name, 2);
    if (!runs_here(target)) continue;
    LoadedModel model(build_model(plan_for(graph, target, trial), target, {}).model);
    const std::vector<Array> found = model.run(inputs);
    for (size_t i = 0; i < expected.size(); ++i) expect_close(found.at(i), expected[i]);
  }
  return plan_for(graph, resolve_target("x86-64-v3", 2), {trial.config, trial.pinned});
}

CompiledModel host_build(const Graph& graph, const Trial& trial) {
  const Target target = resolve_target("host", 2);
  return build_model(plan_for(graph, target, trial), target, {}).model;
}

}  // namespace tilewright
