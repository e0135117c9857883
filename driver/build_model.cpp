#include "driver/build_model.h"

#include "autotune/database.h"
#include "codegen/c/kernel.h"
#include "codegen/library/tables.h"
#include "codegen/llvm/targets.h"
#include "codegen/workers.h"
#include "driver/lower_fallback.h"
#include "driver/place_tensors.h"
#include "driver/twins.h"
#include "schedules/lower.h"
#include "schedules/space.h"

namespace tilewright {
namespace {

/// For each group of twins: the written schedule, else the recorded one, else none.
using KnownSchedules = std::vector<std::optional<Schedule>>;

KnownSchedules find_schedules(const ModelPlan& plan, const Twins& twins,
                              const ModelOptions& options, BuildSummary& summary) {
  Database database;
  if (!options.database.empty() && !options.optimize) {
    summary.warnings.emplace_back("-O0 uses plain schedules, so the tuning records are ignored");
  } else if (!options.database.empty()) {
    database = Database(options.database, /*may_be_new=*/false);
  }
  KnownSchedules known = map_each(twins.firsts, [&](size_t first) -> std::optional<Schedule> {
    if (plan.written.contains(first)) return plan.written.at(first);
    return database.find(plan.kernels[first].program, summary.target);
  });
  for (const std::string& warning : database.warnings()) add_once(summary.warnings, warning);
  summary.kernels_without_record =
      std::ranges::count_if(twins.groups, [&](size_t group) { return !known[group]; });
  return known;
}

std::vector<Schedule> with_defaults(KnownSchedules known, const Plan& plan, const Twins& twins,
                                    const ModelOptions& options, BuildSummary& summary) {
  std::vector<std::string> warnings(known.size());
  for_each_in_parallel(known.size(), [&](size_t group) {
    if (known[group]) return;
    const Program& kernel = plan.kernels[twins.firsts[group]].program;
    known[group] = options.optimize ? default_schedule(kernel, summary.target, &warnings[group])
                                    : Schedule(kernel);
  });
  std::erase(warnings, "");
  append(summary.warnings, warnings);
  return map_each(known, [](const std::optional<Schedule>& schedule) { return *schedule; });
}

/// The stages behind a kernel's buffers. A constant takes the packing that the schedule chose.
std::vector<Stage> arguments_of(const Program& kernel, const std::vector<Stage>& lowered_inputs,
                                const TwinMap& map) {
  std::vector<Stage> arguments = map_each(lowered_inputs, [&](const Stage& input) {
    Stage stage = map.stage(input.tensor);
    stage.layout = input.layout;
    return stage;
  });
  for (const Buffer& output : kernel.outputs) arguments.push_back(kernel.stage(output));
  return arguments;
}

KernelCall call_of(size_t position, const KernelObject& object, const TwinMap& map) {
  return {.kernel = position,
          .sizes = map_each(object.sizes, [&](const Var& size) { return map.size(size); }),
          .shared_scratch_bytes = map.size(object.shared_scratch_bytes),
          .thread_scratch_bytes = map.size(object.thread_scratch_bytes),
          .check_messages = map_each(object.check_messages,
                                     [&](const std::string& text) { return map.message(text); })};
}

CompiledModel compile_plan(const Plan& plan, const Twins& twins,
                           const std::vector<Schedule>& schedules, const Target& target,
                           const ModelOptions& options, const std::string& name) {
  const auto named = [](const Port& port) {
    return Buffer(port.name, port.tensor.type(), port.tensor.shape());
  };
  CompiledModel model{target, map_each(plan.inputs, named), map_each(plan.outputs, named)};
  model.checks = plan.checks;

  model.kernels.resize(twins.firsts.size());
  std::vector<std::vector<Stage>> lowered_inputs(twins.firsts.size());
  for_each_in_parallel(twins.firsts.size(), [&](size_t group) {
    const size_t first = twins.firsts[group];
    Lowered lowered = lower(schedules[group], fmt::format("{}_kernel_{}", name, first));
    if (const std::optional<Fallback>& fallback = plan.kernels[first].fallback) {
      lowered = with_fallback(std::move(lowered), *fallback, target);
    }
    model.kernels[group] = is_c(target)
                               ? c::compile_kernel(lowered.function, options.listings)
                               : compile_kernel(lowered.function, target, options.listings);
    lowered_inputs[group] = std::move(lowered.inputs);
  });

  std::vector<std::vector<Stage>> arguments;
  for (size_t i = 0; i < plan.kernels.size(); ++i) {
    const Program& kernel = plan.kernels[i].program;
    const size_t group = twins.groups[i];
    const TwinMap map(plan.kernels[twins.firsts[group]], plan.kernels[i]);
    model.calls.push_back(call_of(group, model.kernels[group], map));
    model.calls.back().decides = kernel.stages.back().decides;
    arguments.push_back(arguments_of(kernel, lowered_inputs[group], map));
    for (const Stage& stage : kernel.stages) {
      if (stage.is_computed()) model.computed.push_back(stage.tensor);
    }
  }
  place_tensors(plan, arguments, model);
  return model;
}

}  // namespace

std::string_view to_string(ScheduleOrigin origin) {
  switch (origin) {
    case ScheduleOrigin::Default: return "default";
    case ScheduleOrigin::Tuned: return "tuned";
    case ScheduleOrigin::Written: return "written";
    case ScheduleOrigin::Plain: break;
  }
  return "plain";
}

Build build_model(const ModelPlan& plan, const Target& target, const ModelOptions& options,
                  const std::string& name) {
  if (is_c(target) && (options.listings.llvm || options.listings.assembly)) {
    refuse(
        "the target 'c' does not go through LLVM, so it has no {} listing; use --emit loops or "
        "schedule, or another target",
        options.listings.llvm ? "llvm" : "asm");
  }
  if (options.listings.ptx && !target.is_gpu()) {
    refuse("only a GPU's kernels are PTX; use --emit asm, or --target cuda:sm_80");
  }
  const Twins twins = find_twins(plan);
  BuildSummary summary{.target = target,
                       .is_optimized = options.optimize,
                       .kernels = plan.kernels.size(),
                       .distinct_kernels = twins.firsts.size(),
                       .written_kernels = plan.written.size(),
                       .warnings = plan.warnings,
                       .sources = {options.model, options.database}};
  append(summary.sources, plan.data_files);
  std::erase(summary.sources, "");
  KnownSchedules known = find_schedules(plan, twins, options, summary);
  std::vector<ScheduleOrigin> origins(
      known.size(), options.optimize ? ScheduleOrigin::Default : ScheduleOrigin::Plain);
  for (size_t group = 0; group < known.size(); ++group) {
    if (known[group]) origins[group] = ScheduleOrigin::Tuned;
    if (plan.written.contains(twins.firsts[group])) origins[group] = ScheduleOrigin::Written;
  }
  return naming_model(options, [&] {
    std::vector<Schedule> schedules =
        with_defaults(std::move(known), plan, twins, options, summary);
    CompiledModel model = compile_plan(plan, twins, schedules, target, options, name);
    summary.weight_bytes = model.weights.size();
    summary.workspace_bytes = workspace_bytes(model);
    return Build{std::move(model), std::move(summary), std::move(schedules), std::move(origins)};
  });
}

}  // namespace tilewright
