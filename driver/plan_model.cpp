#include "driver/plan_model.h"

#include <bit>

#include "autotune/database.h"
#include "autotune/kernel_key.h"
#include "codegen/compiled_kernel.h"
#include "codegen/llvm/targets.h"
#include "driver/written_kernels.h"
#include "graph/name_stages.h"
#include "schedules/space.h"

namespace tilewright {
namespace {

ConstantEvaluator constant_evaluator(const Target& target) {
  // The order of a sum follows the vector width. Folding for the target itself, where it can run,
  // keeps a library's bytes from depending on the machine that compiled it. C and CUDA cannot run
  // here, but any host can run the schedules of C.
  const Target evaluator = runs_here(target) ? target : resolve_target("host", target.threads);
  const bool is_portable = is_c(target) || target.is_gpu();
  return [evaluator, scheduled_for = is_portable ? resolve_target("c", target.threads)
                                                 : evaluator](const Program& constants) {
    return compile_and_run(default_schedule(constants, scheduled_for), evaluator, {});
  };
}

/// Plans of one model then share their transformed weights. Large constants count as the same if
/// they are in the same place.
ConstantEvaluator remembering(const ConstantEvaluator& evaluate) {
  constexpr size_t kLargestCompared = 4096;
  // With the program, which keeps those places taken.
  const auto known =
      std::make_shared<std::map<std::string, std::pair<Program, std::vector<Array>>>>();
  return [evaluate, known](const Program& constants) {
    std::string key = kernel_key(constants);
    for (const Stage& stage : constants.stages) {
      const auto* constant = stage.as<Constant>();
      if (constant == nullptr) continue;
      const Array& data = constant->data;
      key += data.bytes() > kLargestCompared
                 ? std::to_string(std::bit_cast<uintptr_t>(data.data()))
                 : std::string(reinterpret_cast<const char*>(data.data()), data.bytes());
    }
    if (!known->contains(key)) known->emplace(key, std::pair(constants, evaluate(constants)));
    return known->at(key).second;
  };
}

std::string key_of(const Decision& decision) {
  constexpr size_t kDigits = 12;
  const auto keys =
      map_each(decision.subjects, [](const Stage* stage) { return stage_key(*stage); });
  return decision.topic + " " + tuning::digest(join(keys, "\n")).substr(32 - kDigits);
}

}  // namespace

ModelPlanner::ModelPlanner(const ModelOptions& options, const Target& target,
                           PassObserver after_pass)
    : options_(options),
      planning_{target, options.optimize, constant_evaluator(target)},
      model_(options.definition ? *options.definition : load_model(options.model, options.import)) {
  planning_.after_pass = std::move(after_pass);
  if (!options.optimize && !model_.schedules.empty()) {
    model_.warnings.insert(model_.warnings.begin(),
                           "-O0 uses plain schedules, so the written ones are ignored");
    model_.schedules.clear();
  }
  naming_model(options, [&] {
    name_stages(model_);
    reserve_written_kernels(model_.schedules, model_.program, planning_);
    fold_graph(model_, planning_);
  });
  planning_.evaluate_large = remembering(planning_.evaluate_large);
  planning_.savings = Savings::all();
  // A C compiler cannot be counted on to unroll the transforms.
  planning_.savings.winograd = options.winograd && !is_c(target) && !target.is_gpu();
  planning_.savings.heavy_fusion = !target.is_gpu();  // It is tiled for a CPU's caches.
}

std::string ModelPlanner::digest() const {
  return tuning::digest(kernel_key(model_.program) + (options_.winograd ? "" : "\ndirect"));
}

ModelPlan ModelPlanner::plan(const std::optional<tuning::Picks>& picks) const {
  std::map<std::string, tuning::Fork> forks;
  const auto decide_by_picks = [&](const Decision& decision) {
    const std::string key = key_of(decision);
    const tuning::Fork fresh{key, decision.options, {}, decision.suits_all};
    tuning::Fork& fork = forks.try_emplace(key, fresh).first->second;
    ++fork.places;
    for (const Stage* stage : decision.subjects) fork.stages.push_back(stage->name());
    append(fork.stages, decision.successors);
    const auto pick = picks->find(key);
    const bool is_picked = pick != picks->end() && contains(decision.options, pick->second);
    return is_picked ? pick->second : decision.options.front();
  };
  PlanOptions planning = planning_;
  if (picks) planning.decider = decide_by_picks;
  ModelPlan plan = plan_with(planning);
  plan.forks = map_each(forks, [](const auto& entry) { return entry.second; });
  return plan;
}

ModelPlan ModelPlanner::plan_without_savings() const {
  PlanOptions planning = planning_;
  planning.savings = {};
  return plan_with(planning);
}

ModelPlan ModelPlanner::plan_with(const PlanOptions& planning) const {
  return naming_model(options_, [&] {
    ModelPlan plan = plan_folded(model_, planning);
    schedule_written_kernels(model_.schedules, plan, planning.target);
    plan.warnings = model_.warnings;
    plan.data_files = model_.data_files;
    return plan;
  });
}

ModelPlan plan_model(const ModelOptions& options, const Target& target,
                     const PassObserver& after_pass) {
  const ModelPlanner planner(options, target, after_pass);
  if (options.database.empty() || !options.optimize) return planner.plan(std::nullopt);
  Database database(options.database, /*may_be_new=*/false);
  const std::optional<tuning::PlanRecord> record = database.find_plan(planner.digest(), target);
  ModelPlan plan = planner.plan(record ? std::optional(record->picks) : std::nullopt);
  append(plan.warnings, database.warnings());
  if (record || !database.has_format_1()) return plan;

  ModelPlan older = planner.plan_without_savings();
  const auto recorded = [&](const Plan& each) {
    return std::ranges::count_if(each.kernels, [&](const Kernel& kernel) {
      return database.find(kernel.program, target).has_value();
    });
  };
  if (recorded(older) <= recorded(plan)) return plan;
  older.warnings.push_back(fmt::format(
      "the records in {} are for kernels without Winograd's method and other savings, so those are "
      "left out; run tune on the same file again for a faster library",
      options.database.string()));
  return older;
}

}  // namespace tilewright
