#include "driver/compile/plan_model.h"

#include <bit>

#include "autotune/database/database.h"
#include "autotune/database/kernel_key.h"
#include "codegen/compiled_kernel.h"
#include "codegen/llvm/targets.h"
#include "driver/compile/pass_dump.h"
#include "driver/compile/samples.h"
#include "driver/compile/user_schedules/user_kernels.h"
#include "graph/name_stages.h"
#include "schedules/space.h"

namespace tilewright {
namespace {

ConstantEvaluator constant_evaluator(const Target& target) {
  // The order of a sum follows the vector width. Folding for the target itself, where it can run,
  // keeps a library's bytes from depending on the machine that compiled it. C and CUDA cannot run
  // here, but any host can run the schedules of C.
  const Target evaluator = runs_here(target) ? target : resolve_target("host", target.threads);
  const bool is_portable = target.is_c() || target.is_gpu();
  return [evaluator, scheduled_for = is_portable ? resolve_target("c", target.threads)
                                                 : evaluator](const Program& constants) {
    return compile_and_run(default_schedule(constants, scheduled_for), evaluator, {});
  };
}

/// Remembers results, so that the plans of one model share their transformed weights. Large
/// constants count as the same if they are in the same place.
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

std::string key_of(const Knob& knob) {
  constexpr size_t kDigits = 12;
  const auto keys = map_each(knob.subjects, [](const Stage* stage) { return stage_key(*stage); });
  return knob.topic + " " + tuning::digest(join(keys, "\n")).substr(32 - kDigits);
}

}  // namespace

ModelPlanner::ModelPlanner(const ModelOptions& options, const Target& target,
                           PassObserver after_pass)
    : options_(options),
      planning_{target, options.optimize, options.winograd, constant_evaluator(target)},
      remembering_(remembering(planning_.evaluate_large)),
      model_(options.definition ? *options.definition : load_model(options.model, options.import)) {
  planning_.after_pass = std::move(after_pass);
  planning_.bf16 = options.bf16;
  if (!options.optimize && !model_.schedules.empty()) {
    model_.warnings.insert(model_.warnings.begin(),
                           "-O0 uses plain schedules, so the user schedules are ignored");
    model_.schedules.clear();
  }
  naming_model(options, [&] {
    name_stages(model_);
    if (planning_.after_pass) planning_.after_pass("import", model_);
    reserve_user_kernels(model_.schedules, model_.program, planning_);
    fold_graph(model_, planning_);
  });
}

std::string ModelPlanner::digest() const {
  return tuning::digest(kernel_key(model_.program) + (options_.winograd ? "" : "\ndirect"));
}

ModelPlan ModelPlanner::plan(const tuning::PlanConfig& config,
                             const std::set<std::string>* topics) const& {
  PassOptions planning = planning_;
  planning.evaluate_large = remembering_;
  return plan_graph(model_, std::move(planning), config, topics);
}

ModelPlan ModelPlanner::plan(const tuning::PlanConfig& config,
                             const std::set<std::string>* topics) && {
  return plan_graph(std::move(static_cast<Graph&>(model_)), planning_, config, topics);
}

ModelPlan ModelPlanner::plan_graph(Graph graph, PassOptions planning,
                                   const tuning::PlanConfig& config,
                                   const std::set<std::string>* topics) const {
  std::map<std::string, tuning::PlanKnob> offered;
  planning.chooser = [&](const Knob& knob) {
    const std::string key = key_of(knob);
    tuning::PlanKnob& entry =
        offered.try_emplace(key, tuning::PlanKnob{key, knob.options, {}, knob.suits_all})
            .first->second;
    ++entry.places;
    for (const Stage* stage : knob.subjects) entry.stages.push_back(stage->name());
    append(entry.stages, knob.successors);

    if (topics != nullptr && !topics->contains(knob.topic)) return knob.off;
    const bool is_given = config.contains(key) && contains(knob.options, config.at(key));
    return is_given ? config.at(key) : knob.options.front();
  };
  return naming_model(options_, [&] {
    ModelPlan plan{plan_folded(std::move(graph), planning)};
    schedule_user_kernels(model_.schedules, plan, planning.target);
    plan.knobs = map_each(offered, [](const auto& entry) { return entry.second; });
    plan.warnings = model_.warnings;
    plan.data_files = model_.data_files;
    plan.samples = find_samples(plan, options_.import);
    return plan;
  });
}

ModelPlan plan_model(const ModelOptions& options, const Target& target,
                     const PassObserver& after_pass) {
  PassDump dump(options, "graph");
  ModelPlanner planner(options, target, [&](std::string_view pass, const Graph& graph) {
    dump(pass, graph.program);
    if (after_pass) after_pass(pass, graph);
  });
  Database database;
  std::optional<tuning::PlanRecord> record;
  if (!options.database.empty() && options.optimize) {
    database = Database(options.database, /*may_be_new=*/false);
    record = database.find_plan(planner.digest(), target);
  }
  ModelPlan plan = std::move(planner).plan(record ? record->config : tuning::PlanConfig(),
                                           record ? &record->topics : nullptr);
  append(plan.warnings, database.warnings());
  dump("fuse_stages", plan);
  return plan;
}

}  // namespace tilewright
