#include "driver/kernel_summary.h"

#include "ir/printer.h"

namespace tilewright {

std::vector<KernelSummary> summarize_kernels(const Plan& plan) {
  return map_each(plan.kernels, [&](const Kernel& kernel) {
    const Buffer& output = kernel.program.outputs.back();
    return KernelSummary{map_each(kernel.nodes, [&](size_t node) { return plan.nodes[node]; }),
                         describe_type(output.type(), output.shape()),
                         describe(kernel.program.stage(output).layout, output.rank()),
                         kernel.program.operation_count()};
  });
}

}  // namespace tilewright
