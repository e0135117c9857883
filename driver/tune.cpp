#include "driver/tune.h"

#include "codegen/llvm/targets.h"
#include "driver/build_model.h"
#include "driver/listings.h"
#include "driver/plan_model.h"
#include "driver/stopwatch.h"

namespace tilewright {
namespace {

TuneProgress add_up(const std::vector<TunedKernel>& kernels, double elapsed_seconds) {
  TuneProgress totals{elapsed_seconds};
  for (const TunedKernel& kernel : kernels) {
    const auto uses = static_cast<double>(kernel.uses.size());
    totals.trials += kernel.trials;
    totals.default_seconds += kernel.default_seconds * uses;
    totals.best_seconds += kernel.best_seconds * uses;
  }
  return totals;
}

}  // namespace

TuneResult tune_model(const ModelOptions& options, double seconds,
                      const std::function<void(const TuneProgress&)>& on_progress) {
  const Stopwatch watch;
  if (!options.optimize) refuse("-O0 uses plain schedules, which leaves nothing to tune; drop it");
  if (options.database.empty()) refuse("tuning needs a file for its records; name one with --db");
  const Target target = resolve_target(options.target, options.threads);
  check_runs_here(target);
  const ModelPlan plan = plan_model(options, target);
  Database database(options.database, /*may_be_new=*/true);

  const auto report = [&](const std::vector<TunedKernel>& kernels, double /*elapsed*/) {
    if (on_progress) on_progress(add_up(kernels, watch.seconds()));
  };
  const auto programs = map_each(plan.kernels, [](const Kernel& kernel) { return kernel.program; });
  const std::vector<TunedKernel> tuned =
      tune_kernels(programs, database,
                   {.target = target,
                    .seconds = std::max(seconds - watch.seconds(), 0.0),
                    .on_progress = report,
                    .fixed = plan.written});
  if (wants_listings(options)) {
    write_listings_here(plan, build_model(plan, target, options), options);
  }
  return {target, add_up(tuned, watch.seconds()), tuned, summarize_kernels(plan),
          database.warnings()};
}

}  // namespace tilewright
