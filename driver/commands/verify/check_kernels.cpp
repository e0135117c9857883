#include "driver/commands/verify/check_kernels.h"
#include "driver/commands/verify/quantization_steps.h"

#include <unordered_map>

#include "codegen/library/loaded_model.h"
#include "codegen/workers.h"
#include "te/spot_check.h"

namespace tilewright {
namespace {

constexpr double kStepsPerKernel = 1e6;

using Arrays = std::unordered_map<Buffer, Array>;

/// What a kernel read and wrote the first time that it ran, in logical order.
struct Snapshot {
  Arrays values;
  SizeValues sizes;
};

/// A kernel that did not run has none.
std::vector<std::optional<Snapshot>> take_snapshots(const Plan& plan, const CompiledModel& model,
                                                    const std::vector<std::vector<Array>>& calls) {
  LoadedModel loaded(model);
  for (const std::vector<Array>& inputs : std::span(calls).first(calls.size() - 1))
    loaded.run(inputs);
  std::vector<std::optional<Snapshot>> snapshots(plan.kernels.size());
  loaded.trace(calls.back(), [&](size_t call, const LoadedModel::BufferReader& read) {
    Snapshot& snapshot = snapshots[call].emplace(Snapshot{{}, loaded.sizes()});
    const Program& kernel = plan.kernels[call].definition();
    const std::vector<Buffer>& tensors = model.calls[call].tensors;
    for (const Stage& stage : kernel.stages) {
      if (stage.as<Input>() == nullptr && !kernel.is_output(stage.tensor)) continue;
      const Shape& shape = stage.tensor.shape();
      Array stored(stage.tensor.type(),
                   evaluate_shape(stage.layout.physical_shape(shape), snapshot.sizes));
      const auto buffer = std::ranges::find(tensors, stage.tensor);
      if (buffer != tensors.end()) read(buffer - tensors.begin(), stored);
      snapshot.values.emplace(stage.tensor,
                              unpack(stored, stage.layout, evaluate_shape(shape, snapshot.sizes)));
    }
  });
  return snapshots;
}

Arrays inputs_of(const Program& kernel, const Arrays& values) {
  Arrays inputs;
  for (const Stage& stage : kernel.stages) {
    if (stage.as<Input>() != nullptr) inputs.emplace(stage.tensor, values.at(stage.tensor));
  }
  return inputs;
}

}  // namespace

KernelCheck check_kernels(const Plan& plan, const CompiledModel& model,
                          const std::vector<std::vector<Array>>& calls,
                          const Tolerance& tolerance) {
  const std::vector<std::optional<Snapshot>> snapshots = take_snapshots(plan, model, calls);
  std::vector<KernelCheck> checks(plan.kernels.size());
  for_each_in_parallel(checks.size(), [&](size_t i) {
    if (!snapshots[i]) return;
    const Snapshot& trace = *snapshots[i];
    const Program& kernel = plan.kernels[i].definition();
    checks[i].kernel = i;
    for (const Buffer& result : kernel.outputs) {
      const Program part = without_dead_stages({kernel.stages, {result}});
      const Spots spots =
          interpret_spots(part, inputs_of(part, trace.values), trace.sizes, kStepsPerKernel);
      checks[i].compared_elements += std::ssize(spots.positions);
      Tolerance allowed = tolerance;
      if (!tolerance.is_given()) allowed.step = quantization_step(kernel, result);
      checks[i].difference =
          compare_arrays(trace.values.at(result), spots.values, allowed, &spots.positions)
              .difference;
      if (!checks[i].difference.empty()) return;
    }
  });
  KernelCheck all;
  for (const KernelCheck& check : checks) {
    if (!check.difference.empty()) return check;
    all.compared_elements += check.compared_elements;
  }
  return all;
}

}  // namespace tilewright
