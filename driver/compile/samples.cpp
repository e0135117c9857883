#include "driver/compile/samples.h"

#include "frontends/input_shapes.h"
#include "ir/growth.h"
#include "te/estimates.h"

namespace tilewright {
namespace {

std::vector<Var> input_sizes(const Plan& plan) {
  Shape extents;
  for (const Port& input : plan.inputs) append(extents, input.tensor.shape());
  for (const Buffer& variable : plan.control.variables()) append(extents, variable.shape());
  std::vector<Var> sizes = sizes_in(extents);
  std::erase_if(sizes, [](const Var& size) { return size.source() != nullptr; });
  return sizes;
}

}  // namespace

std::vector<SizeValues> find_samples(const Plan& plan, const ImportOptions& options) {
  const std::vector<Var> sizes = input_sizes(plan);
  std::vector<SizeValues> samples;
  for (const auto& set : sample_sets(options)) {
    SizeValues sample;
    for (const Var& size : sizes) {
      if (set.contains(size.name())) sample.emplace(size, set.at(size.name()));
    }
    add_once(samples, sample);
  }
  return samples;
}

std::vector<NamedSize> name_sizes(const Plan& plan, const SizeValues& sample) {
  return map_each(input_sizes(plan), [&](const Var& size) {
    const bool is_given = sample.contains(size);
    return NamedSize{size.name(), is_given ? sample.at(size) : estimate(size), is_given};
  });
}

ModelPlan at_sample(ModelPlan plan, const SizeValues& sample) {
  Reestimator copy(sample);
  for (Port& input : plan.inputs) input.tensor = copy(input.tensor);
  for (Port& output : plan.outputs) output.tensor = copy(output.tensor);
  for (Kernel& kernel : plan.kernels) kernel = {copy(kernel.program), kernel.nodes};
  plan.views = copy(plan.views);
  for (auto& [position, schedule] : plan.user_schedules)
    schedule = Schedule(plan.kernels[position].program).apply(schedule.steps());
  return plan;
}

}  // namespace tilewright
