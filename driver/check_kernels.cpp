#include "driver/check_kernels.h"

#include <unordered_map>

#include "codegen/library/loaded_model.h"
#include "codegen/workers.h"
#include "te/spot_check.h"

namespace tilewright {
namespace {

constexpr double kStepsPerKernel = 1e6;

using Arrays = std::unordered_map<Buffer, Array>;

/// The same code and calls, but each kernel's result is one more output, in its physical shape.
/// Returns the tensor behind each output.
std::vector<Buffer> expose_results(const Plan& plan, CompiledModel& model) {
  std::vector<Buffer> tensors =
      map_each(plan.outputs, [](const Port& port) { return port.tensor; });
  std::unordered_map<size_t, size_t> port_of_temporary;
  for (size_t i = 0; i < model.calls.size(); ++i) {
    KernelCall& call = model.calls[i];
    if (call.buffers.back().kind == Place::Kind::Temporary && !call.decides) {
      const Stage& result = plan.kernels[i].program.stages.back();
      tensors.push_back(result.tensor);
      port_of_temporary[call.buffers.back().position] = model.inputs.size() + model.outputs.size();
      model.outputs.emplace_back(result.name(), result.tensor.type(),
                                 result.layout.physical_shape(result.tensor.shape()));
    }
    for (Place& place : call.buffers) {
      if (place.kind != Place::Kind::Temporary || !port_of_temporary.contains(place.position))
        continue;
      place = {Place::Kind::Port, port_of_temporary.at(place.position)};
    }
  }
  return tensors;
}

Arrays inputs_of(const Program& kernel, const Arrays& values) {
  Arrays inputs;
  for (const Stage& stage : kernel.stages) {
    if (stage.as<Input>() != nullptr) inputs.emplace(stage.tensor, values.at(stage.tensor));
  }
  return inputs;
}

/// Every tensor that passes between kernels in one run, in logical order, and the sizes of that
/// run.
struct Trace {
  Trace(const Plan& plan, CompiledModel model, const std::vector<Array>& inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      values.emplace(plan.inputs[i].tensor, inputs[i]);
      note_sizes(plan.inputs[i].tensor, inputs[i], sizes);
    }
    const std::vector<Buffer> exposed = expose_results(plan, model);
    Arrays stored;
    for (const Array& array : LoadedModel(model).run(inputs)) {
      stored.emplace(exposed[stored.size()], array);
    }
    for (const Kernel& kernel : plan.kernels) {
      const Stage& result = kernel.program.stages.back();
      if (result.decides) {
        Arrays local = inputs_of(kernel.program, values);
        interpret_stages(kernel.program, local, sizes);
        values.emplace(result.tensor, local.at(result.tensor));
      } else {
        const std::vector<int64_t> dims = evaluate_shape(result.tensor.shape(), sizes);
        values.emplace(result.tensor, unpack(stored.at(result.tensor), result.layout, dims));
      }
    }
  }

  Arrays values;
  SizeValues sizes;
};

}  // namespace

KernelCheck check_kernels(const Plan& plan, const CompiledModel& model,
                          const std::vector<Array>& inputs, const Tolerance& tolerance) {
  const Trace trace(plan, model, inputs);
  std::vector<KernelCheck> checks(plan.kernels.size());
  for_each_in_parallel(checks.size(), [&](size_t i) {
    const Program& kernel = plan.kernels[i].program;
    const Spots spots =
        interpret_spots(kernel, inputs_of(kernel, trace.values), trace.sizes, kStepsPerKernel);
    const Array& found = trace.values.at(kernel.stages.back().tensor);
    checks[i] = {std::ssize(spots.positions), i,
                 compare_arrays(found, spots.values, tolerance, &spots.positions).difference};
  });
  KernelCheck all;
  for (const KernelCheck& check : checks) {
    if (!check.difference.empty()) return check;
    all.compared_elements += check.compared_elements;
  }
  return all;
}

}  // namespace tilewright
