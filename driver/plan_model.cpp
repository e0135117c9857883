#include "driver/plan_model.h"

#include "codegen/compiled_kernel.h"
#include "codegen/llvm/targets.h"
#include "schedules/cpu/space.h"

namespace tilewright {

Plan plan_model(const ModelOptions& options, const Target& target) {
  // The order of a sum follows the vector width. Folding for the target itself, where it can run,
  // keeps a library's bytes from depending on the machine that compiled it.
  const Target evaluator = runs_here(target) ? target : resolve_target("host", target.threads);
  const auto evaluate = [&](const Program& constants) {
    return compile_and_run(default_schedule(constants, evaluator), evaluator, {});
  };
  Graph graph = load_model(options.model, options.import);
  return naming_model(options, [&] {
    return plan_kernels(std::move(graph), {target, options.optimize, evaluate});
  });
}

}  // namespace tilewright
