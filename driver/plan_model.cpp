#include "driver/plan_model.h"

#include "codegen/compiled_kernel.h"
#include "codegen/llvm/targets.h"
#include "driver/written_kernels.h"
#include "graph/name_stages.h"
#include "schedules/cpu/space.h"

namespace tilewright {

ModelPlan plan_model(const ModelOptions& options, const Target& target) {
  // The order of a sum follows the vector width. Folding for the target itself, where it can run,
  // keeps a library's bytes from depending on the machine that compiled it. C cannot run here, but
  // any host can run its schedules.
  const Target evaluator = runs_here(target) ? target : resolve_target("host", target.threads);
  const Target& scheduled_for = is_c(target) ? target : evaluator;
  const auto evaluate = [&](const Program& constants) {
    return compile_and_run(default_schedule(constants, scheduled_for), evaluator, {});
  };
  Model model =
      options.definition ? *options.definition : load_model(options.model, options.import);
  const std::vector<WrittenSchedule> schedules = std::move(model.schedules);
  Graph& graph = model;
  const std::vector<std::string> warnings = std::move(model.warnings);
  ModelPlan planned = naming_model(options, [&] {
    name_stages(graph);
    const PlanOptions planning{target, options.optimize, evaluate};
    if (options.optimize) return plan_written_kernels(std::move(graph), schedules, planning);
    ModelPlan plan = plan_kernels(std::move(graph), planning);
    if (!schedules.empty()) {
      plan.warnings.emplace_back("-O0 uses plain schedules, so the written ones are ignored");
    }
    return plan;
  });
  append(planned.warnings, warnings);
  return planned;
}

}  // namespace tilewright
