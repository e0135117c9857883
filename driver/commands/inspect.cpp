#include "driver/commands/inspect.h"

#include "codegen/llvm/targets.h"
#include "driver/compile/build_model.h"
#include "driver/compile/listings.h"
#include "driver/compile/plan_model.h"
#include "ir/printer.h"

namespace tilewright {

InspectResult inspect_model(const ModelOptions& options) {
  const Target target = resolve_target(options.target, options.threads);
  InspectResult result{summarize_model(options.model, options.import)};
  if (!result.model.unsupported.empty()) return result;

  const ModelPlan plan = plan_model(options, target);
  const Build build = build_model(plan, target, options);
  write_listings_here(plan, build, options);
  const auto inferred = [](const Port& port) {
    return DeclaredPort{port.name, describe_type(port.tensor.type(), port.tensor.shape())};
  };
  result.model.inputs = map_each(plan.inputs, inferred);
  result.model.outputs = map_each(plan.outputs, inferred);
  result.build = build.summary;
  result.kernels = summarize_kernels(plan);
  return result;
}

}  // namespace tilewright
