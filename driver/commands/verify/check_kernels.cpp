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

/// The same code and calls, but each temporary is one more output, of plain bytes. Returns the
/// tensor behind each output.
std::vector<Buffer> expose_results(const Plan& plan, CompiledModel& model) {
  std::vector<Buffer> tensors =
      map_each(plan.outputs, [](const Port& port) { return port.tensor; });
  std::unordered_map<size_t, size_t> port_of_temporary;
  for (size_t i = 0; i < model.calls.size(); ++i) {
    KernelCall& call = model.calls[i];
    const std::vector<Buffer>& results = plan.kernels[i].program.outputs;
    for (size_t j = 0; j < results.size() && !call.defines_size; ++j) {
      const Place& place = call.buffers[call.buffers.size() - results.size() + j];
      if (place.kind != Place::Kind::Temporary || port_of_temporary.contains(place.position))
        continue;
      tensors.push_back(plan.views.site_of(results[j]).home);
      port_of_temporary[place.position] = model.inputs.size() + model.outputs.size();
      model.outputs.emplace_back(tensors.back().name(), DType::U8,
                                 Shape{model.temporaries[place.position].bytes});
    }
    for (Place& place : call.buffers) {
      if (place.kind != Place::Kind::Temporary || !port_of_temporary.contains(place.position))
        continue;
      place = {Place::Kind::Port, port_of_temporary.at(place.position), place.offset};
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
    Arrays homes = values;
    auto home = exposed.begin();
    for (const Array& array : LoadedModel(model).run(inputs)) homes.emplace(*home++, array);
    for (const Kernel& kernel : plan.kernels) {
      for (const Stage& stage : kernel.program.stages) {
        if (stage.defines_size && stage.is_computed()) {
          Arrays local = inputs_of(kernel.program, values);
          interpret_stages(kernel.program, local, sizes);
          values.emplace(stage.tensor, local.at(stage.tensor));
        }
        const bool is_stored =
            stage.as<Input>() != nullptr || kernel.program.is_output(stage.tensor);
        if (!is_stored || values.contains(stage.tensor)) continue;
        const Views::Site site = plan.views.site_of(stage.tensor);
        values.emplace(stage.tensor, read(stage, homes.at(site.home).data() + site.offset));
      }
    }
  }

  [[nodiscard]] Array read(const Stage& stage, const std::byte* from) const {
    const Shape& shape = stage.tensor.shape();
    Array stored(stage.tensor.type(), evaluate_shape(stage.layout.physical_shape(shape), sizes));
    std::copy_n(from, stored.bytes(), stored.data());
    return unpack(stored, stage.layout, evaluate_shape(shape, sizes));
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
