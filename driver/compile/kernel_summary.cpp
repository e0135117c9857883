#include "driver/compile/kernel_summary.h"

#include <numeric>

#include "driver/compile/plan_model.h"
#include "ir/printer.h"

namespace tilewright {

std::vector<KernelSummary> summarize_kernels(const ModelPlan& plan) {
  std::vector<KernelSummary> summaries = map_each(plan.kernels, [&](const Kernel& kernel) {
    const Buffer& output = kernel.program.outputs.back();
    return KernelSummary{map_each(kernel.nodes, [&](size_t node) { return plan.nodes[node]; }),
                         describe_type(output.type(), output.shape()),
                         describe(kernel.program.stage(output).layout, output.rank()),
                         kernel.program.operation_count()};
  });
  for (size_t i = 0; i < summaries.size(); ++i) {
    const Kernel& kernel = plan.kernels[i];
    const Stage main = std::ranges::max(kernel.program.stages, {}, [](const Stage& stage) {
      return stage.is_computed()
                 ? iteration_count(stage) * static_cast<double>(operation_count(stage) + 1)
                 : -1;
    });
    const auto origin = kernel.origins.find(main.name());
    summaries[i].main_op =
        origin != kernel.origins.end() ? plan.nodes[origin->second].op : "(a copy)";
  }
  for (const auto& entry : plan.user_schedules) summaries[entry.first].has_user_schedule = true;
  const std::vector<BasicBlock>& blocks = plan.control.blocks;
  for (size_t i = 0; i < summaries.size() && !blocks.empty(); ++i)
    summaries[i].region = blocks[blocks[plan.control.block_at(i)].region].title;
  return summaries;
}

double total_operations(const std::vector<KernelSummary>& kernels) {
  return std::transform_reduce(kernels.begin(), kernels.end(), 0.0, std::plus(),
                               std::mem_fn(&KernelSummary::operations));
}

}  // namespace tilewright
