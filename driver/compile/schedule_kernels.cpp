#include "driver/compile/schedule_kernels.h"

#include <algorithm>

#include "codegen/workers.h"
#include "graph/share_tables.h"
#include "ir/prove.h"
#include "schedules/common/shared_packing.h"
#include "te/estimates.h"

namespace tilewright {
namespace {

/// A sample that concerns a kernel, and the schedule on record for it.
struct Sampled {
  SizeValues sizes;
  std::optional<Schedule> recorded;
};

std::vector<Sampled> find_sampled(const Program& kernel, const std::vector<SizeValues>& samples,
                                  Database& database, const Target& target) {
  std::vector<Sampled> found;
  for (SizeValues sizes : samples) {
    std::erase_if(
        sizes, [own = kernel.sizes()](const auto& entry) { return !contains(own, entry.first); });
    if (std::ranges::count(found, sizes, &Sampled::sizes) > 0) continue;
    std::optional<Schedule> recorded =
        database.find(sizes.empty() ? kernel : Reestimator(sizes)(kernel), target);
    if (recorded && !sizes.empty()) recorded = Schedule(kernel).apply(recorded->steps());
    if (recorded || !sizes.empty()) found.push_back({std::move(sizes), std::move(recorded)});
  }
  return found;
}

std::vector<std::string> text_of(const Schedule& schedule) {
  return map_each(schedule.steps(), [](const Step& step) { return to_string(step); });
}

bool prove_implies(const Expr& premise, const Expr& claim) {
  return std::ranges::all_of(implied_facts(claim, true), [&](const Index& fact) {
    return prove_non_negative(fact, implied_facts(premise, true));
  });
}

KernelSchedules choose_variants(Program kernel, const std::vector<Sampled>& sampled,
                                const Target& target, std::string& warning) {
  const std::vector<SizeClass> classes =
      size_classes(kernel, map_each(sampled, std::mem_fn(&Sampled::sizes)));
  if (classes.size() > 1) {
    for (const Sampled& sample : sampled) {
      if (sample.recorded) adopt_packing(kernel, *sample.recorded);
    }
    kernel = with_common_packing(std::move(kernel), target);
  }
  KernelSchedules chosen;
  for (const auto& [estimates, condition, sample] : classes) {
    const bool is_tuned = sample && sampled[*sample].recorded;
    Schedule schedule = is_tuned ? *sampled[*sample].recorded
                                 : default_schedule_at(kernel, estimates, target, &warning);
    const ScheduleOrigin origin = is_tuned ? ScheduleOrigin::Tuned : ScheduleOrigin::Default;
    // Neighbours with the same steps share their code.
    if (!chosen.variants.empty() && chosen.origins.back() == origin &&
        text_of(chosen.variants.back().schedule) == text_of(schedule)) {
      Expr& both = chosen.variants.back().condition;
      both = prove_implies(both, condition) ? condition : both || condition;
    } else {
      chosen.variants.push_back({condition, std::move(schedule)});
      chosen.origins.push_back(origin);
    }
  }
  return chosen;
}

bool is_looked_up(const Program& kernel, const Buffer& table) {
  return std::ranges::all_of(kernel.stages,
                             [&](const Stage& stage) { return only_looks_up(stage, table); });
}

/// A lookup reads a table in the layout that a product has given it, so that it is stored once.
void share_packed_tables(const ModelPlan& plan, const IdenticalKernels& identical,
                         std::vector<KernelSchedules>& schedules) {
  std::unordered_map<Buffer, Layout> packed;
  for (const KernelSchedules& kernel : schedules) {
    for (const ScheduledStage& each : kernel.variants.back().schedule.stages()) {
      if (each.stage.as<Constant>() != nullptr && !each.stage.layout.is_plain())
        packed.emplace(each.stage.tensor, each.stage.layout);
    }
  }
  for (size_t group = 0; group < schedules.size(); ++group) {
    if (schedules[group].origins.front() == ScheduleOrigin::User ||
        std::ranges::count(identical.groups, group) > 1)
      continue;
    const Program& kernel = plan.kernels[identical.firsts[group]].program;
    for (const Stage& table : kernel.stages) {
      if (!packed.contains(table.tensor) || !is_looked_up(kernel, table.tensor)) continue;
      for (auto& [condition, schedule] : schedules[group].variants) {
        schedule.apply(steps::SetLayout{schedule.stage(table.tensor).name,
                                        packed.at(table.tensor).parts(table.tensor.rank())});
      }
    }
  }
}

}  // namespace

size_t KernelSchedules::typical() const {
  Rewriter at_estimates(nullptr, [](const Var& size) { return Index(estimate(size)); });
  const auto runs = [&](const Variant& variant) { return at_estimates(variant.condition).is(1); };
  return std::ranges::find_if(variants, runs) - variants.begin();
}

std::vector<KernelSchedules> schedule_kernels(const ModelPlan& plan,
                                              const IdenticalKernels& identical, Database& database,
                                              BuildSummary& summary) {
  const Target& target = summary.target;
  const auto sampled = map_each(identical.firsts, [&](size_t first) {
    if (plan.user_schedules.contains(first)) return std::vector<Sampled>();
    return find_sampled(plan.kernels[first].program, plan.samples, database, target);
  });
  for (const std::string& warning : database.warnings()) add_once(summary.warnings, warning);
  summary.records_without_kernel = database.unused_schedules(target);

  std::vector<KernelSchedules> schedules(identical.firsts.size());
  std::vector<std::string> warnings(schedules.size());
  for_each_in_parallel(schedules.size(), [&](size_t group) {
    const size_t first = identical.firsts[group];
    const Program& kernel = plan.kernels[first].program;
    if (plan.user_schedules.contains(first)) {
      schedules[group] = {{{true, plan.user_schedules.at(first)}}, {ScheduleOrigin::User}};
    } else if (!summary.is_optimized) {
      schedules[group] = {{{true, Schedule(kernel)}}, {ScheduleOrigin::Plain}};
    } else {
      schedules[group] = choose_variants(kernel, sampled[group], target, warnings[group]);
    }
  });
  if (summary.is_optimized) share_packed_tables(plan, identical, schedules);
  std::erase(warnings, "");
  append(summary.warnings, warnings);
  summary.kernels_without_record = std::ranges::count_if(identical.groups, [&](size_t group) {
    const std::vector<ScheduleOrigin>& origins = schedules[group].origins;
    return !contains(origins, ScheduleOrigin::Tuned) && !contains(origins, ScheduleOrigin::User);
  });
  for (const KernelSchedules& each : schedules) summary.variants += each.variants.size();
  return schedules;
}

ModelPlan with_common_packing(ModelPlan plan, const Target& target) {
  const IdenticalKernels identical = find_identical_kernels(plan);
  for_each_in_parallel(identical.firsts.size(), [&](size_t group) {
    Program& kernel = plan.kernels[identical.firsts[group]].program;
    kernel = with_common_packing(kernel, target);
  });
  return plan;
}

}  // namespace tilewright
