#include "driver/compile/build_model.h"

#include "codegen/c/kernel.h"
#include "codegen/library/workspace.h"
#include "codegen/llvm/targets.h"
#include "codegen/workers.h"
#include "driver/compile/identical_kernels.h"
#include "driver/compile/lower_fallback.h"
#include "driver/compile/pass_dump.h"
#include "driver/compile/place_tensors.h"
#include "driver/compile/samples.h"
#include "ir/printer.h"
#include "schedules/lower.h"

namespace tilewright {
namespace {

Database open_records(const ModelOptions& options, BuildSummary& summary) {
  if (options.database.empty()) return {};
  if (options.optimize) return {options.database, /*may_be_new=*/false};
  summary.warnings.emplace_back("-O0 uses plain schedules, so the tuning records are ignored");
  return {};
}

/// The stages behind a kernel's buffers. A constant takes the packing that the schedule chose.
std::vector<Stage> arguments_of(const Program& kernel, const std::vector<Stage>& lowered_inputs,
                                const KernelRenaming& map) {
  std::vector<Stage> arguments = map_each(lowered_inputs, [&](const Stage& input) {
    Stage stage = map.stage(input.tensor);
    stage.layout = input.layout;
    return stage;
  });
  for (const Buffer& output : kernel.outputs) arguments.push_back(kernel.stage(output));
  return arguments;
}

KernelCall call_of(size_t position, const KernelObject& object, const KernelRenaming& map) {
  return {.kernel = position,
          .sizes = map_each(object.sizes, [&](const Var& size) { return map.size(size); }),
          .shared_scratch_bytes = map.size(object.shared_scratch_bytes),
          .thread_scratch_bytes = map.size(object.thread_scratch_bytes),
          .check_messages = map_each(object.check_messages,
                                     [&](const std::string& text) { return map.message(text); })};
}

CompiledModel compile_plan(const Plan& plan, const IdenticalKernels& identical,
                           const std::vector<KernelSchedules>& schedules, const Target& target,
                           const ModelOptions& options, const std::string& name) {
  const auto named = [](const Port& port) {
    return Buffer(port.name, port.tensor.type(), port.tensor.shape());
  };
  CompiledModel model{target, map_each(plan.inputs, named), map_each(plan.outputs, named)};
  model.checks = plan.checks;
  model.control = plan.control;

  model.kernels.resize(identical.firsts.size());
  std::vector<std::vector<Stage>> lowered_inputs(identical.firsts.size());
  for_each_in_parallel(identical.firsts.size(), [&](size_t group) {
    const size_t first = identical.firsts[group];
    Lowered lowered =
        lower_variants(schedules[group].variants, fmt::format("{}_kernel_{}", name, first));
    if (const std::optional<Fallback>& fallback = plan.kernels[first].fallback) {
      lowered = with_fallback(std::move(lowered), *fallback, target);
    }
    PassDump dump(options, lowered.function.name);
    dump("lower", lowered.function);
    ListingOptions listings = options.listings;
    listings.after_pass = std::ref(dump);
    model.kernels[group] = target.is_c() ? c::compile_kernel(lowered.function, listings)
                                         : compile_kernel(lowered.function, target, listings);
    lowered_inputs[group] = std::move(lowered.inputs);
  });

  std::vector<std::vector<Stage>> arguments;
  for (size_t i = 0; i < plan.kernels.size(); ++i) {
    const Program& kernel = plan.kernels[i].program;
    const size_t group = identical.groups[i];
    const KernelRenaming map(plan.kernels[identical.firsts[group]], plan.kernels[i]);
    model.calls.push_back(call_of(group, model.kernels[group], map));
    model.calls.back().defines_size = kernel.stages.back().defines_size;
    arguments.push_back(arguments_of(kernel, lowered_inputs[group], map));
    for (const Stage& stage : kernel.stages) {
      if (stage.is_computed()) model.calls.back().computed.push_back(stage.tensor);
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
    case ScheduleOrigin::User: return "written";
    case ScheduleOrigin::Plain: break;
  }
  return "plain";
}

Build build_model(const ModelPlan& plan, const Target& target, const ModelOptions& options,
                  const std::string& name) {
  if (target.is_c() && (options.listings.llvm || options.listings.assembly)) {
    refuse(
        "the target 'c' does not go through LLVM, so it has no {} listing; use --emit loops or "
        "schedule, or another target",
        options.listings.llvm ? "llvm" : "asm");
  }
  if (options.listings.ptx && !target.is_gpu()) {
    refuse("only a GPU's kernels are PTX; use --emit asm, or --target cuda:sm_80");
  }
  const IdenticalKernels identical = find_identical_kernels(plan);
  BuildSummary summary{.target = target,
                       .is_optimized = options.optimize,
                       .kernels = plan.kernels.size(),
                       .distinct_kernels = identical.firsts.size(),
                       .user_kernels = plan.user_schedules.size(),
                       .warnings = plan.warnings,
                       .sources = {options.model, options.database}};
  summary.ignores_bf16 = options.bf16 && (!target.multiplies_bf16() || !options.optimize);
  append(summary.sources, plan.data_files);
  append(summary.sources, options.constant_files);
  std::erase(summary.sources, "");
  for (const SizeValues& sample : plan.samples) {
    if (auto sizes = name_sizes(plan, sample); !sizes.empty())
      summary.samples.push_back(std::move(sizes));
  }
  Database database = open_records(options, summary);
  return naming_model(options, [&] {
    std::vector<KernelSchedules> schedules = schedule_kernels(plan, identical, database, summary);
    CompiledModel model = compile_plan(plan, identical, schedules, target, options, name);
    summary.weight_bytes = model.weights.bytes();
    summary.workspace_bytes = workspace_bytes(model);
    return Build{std::move(model), std::move(summary), std::move(schedules)};
  });
}

}  // namespace tilewright
