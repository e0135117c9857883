#include "autotune/search/plan_search.h"

#include "autotune/measure/statistics.h"
#include "autotune/search/regions.h"
#include "autotune/search/remeasurement.h"

namespace tilewright::tuning {
namespace {

constexpr int kFirstRepeats = 3;
constexpr int kLastRepeats = 8;
constexpr size_t kFewestRepeats = 5;
/// A region must take at most this share of the time for certain.
constexpr double kWinning = 0.98;
/// The trials for each kernel of an alternative plan that is tuned.
constexpr size_t kAlternativeTrials = 9;
/// The ratio of a mutation that cannot be planned, built or run, or that gives other results.
constexpr double kFailure = 100;

}  // namespace

PlanSearch::PlanSearch(Session& session, Screening& screening)
    : session_(session),
      screening_(screening),
      record_(session.database.find_plan(session.plans.model, session.options.target)
                  .value_or(PlanRecord{})),
      instance_(session.instantiate(record_.config)) {}

bool PlanSearch::try_alternative(bool may_tune, double until) {
  if (session_.options.controls.shard.position != 0) return false;
  const PlanMutation mutation = next_mutation(*instance_, record_.attempts, may_tune);
  if (mutation.config.empty()) return false;
  const auto earlier = record_.attempts;
  if (!mutation.sweep.empty()) record_.attempts[mutation.sweep] = {};
  PlanConfig wanted = instance_->config;
  for (const auto& [knob, option] : mutation.config) {
    wanted[knob] = option;
    if (mutation.sweep.empty()) record_.attempts[attempt_name(knob, option)] = {kFailure, true};
  }

  std::unique_ptr<PlanInstance> alternative;
  PlanConfig config = instance_->config;
  try {
    alternative = session_.instantiate(wanted);
    config = winning_config(*alternative, mutation, until);
  } catch (const Abandoned&) {
    record_.attempts = earlier;
    throw;
  } catch (const InternalError&) {  // NOLINT(bugprone-empty-catch): it stays a failure.
  } catch (const ScheduleError&) {  // NOLINT(bugprone-empty-catch)
  }
  if (config != instance_->config) {
    adopt(config);
  } else {
    record(instance_->seconds() / (gain_ * instance_->default_seconds()));
  }
  return true;
}

PlanConfig PlanSearch::winning_config(PlanInstance& alternative, const PlanMutation& mutation,
                                      double until) {
  const std::vector<Region> regions = find_regions(*instance_, alternative);
  std::vector<std::vector<double>> ratios(regions.size());
  const auto measure = [&](int repeats) {
    const auto times =
        session_.measurer.time({Assignment(*instance_), Assignment(alternative)}, repeats, until);
    for (size_t i = 0; i < regions.size(); ++i) {
      append(ratios[i], ratios_of(seconds_at(times[1], regions[i].after),
                                  seconds_at(times[0], regions[i].before)));
    }
  };
  if (mutation.are_tuned) {
    measure(1);
    screening_.measure_inherited(alternative, until);
    const double tuning_end = (session_.budget.elapsed() + until) / 2;
    while (session_.budget.is_before(tuning_end) &&
           screening_.run(alternative, tuning_end, kAlternativeTrials)) {
    }
    remeasure(session_, alternative, (tuning_end + until) / 2);
    std::ranges::fill(ratios, std::vector<double>());
  }
  measure(kFirstRepeats);
  if (std::ranges::any_of(ratios, [](const auto& each) { return median(each) < 1; }))
    measure(kLastRepeats);

  PlanConfig config = instance_->config;
  for (size_t i = 0; i < regions.size(); ++i) {
    const Region& region = regions[i];
    double ratio = median(ratios[i]);
    bool wins = ratios[i].size() >= kFewestRepeats && ratio + error_of_median(ratios[i]) < kWinning;
    if (wins && !session_.measurer.check(*instance_, region.before, alternative, region.after)) {
      ++session_.status.failures[TrialStatus::Wrong];
      wins = false;
      ratio = kFailure;
    }
    if (wins) config = with_region(config, region, alternative.config);
    // What a sweep gains or loses at several knobs together says little about each.
    if (!mutation.sweep.empty() && region.knobs.size() > 1) continue;
    for (const PlanKnob& knob : instance_->outline.knobs) {
      if (!contains(region.knobs, knob.key)) continue;
      record_.attempts[attempt_name(knob.key, alternative.option_of(knob))] = {ratio,
                                                                               mutation.are_tuned};
      if (wins)
        record_.attempts[attempt_name(knob.key, instance_->option_of(knob))] = {1 / ratio,
                                                                                mutation.are_tuned};
    }
  }
  return config;
}

void PlanSearch::adopt(const PlanConfig& config) {
  std::unique_ptr<PlanInstance> next = session_.instantiate(config);
  const auto is_untimed = [](const Task* task) { return task->seconds == 0; };
  if (std::ranges::any_of(next->distinct, is_untimed))
    session_.measurer.time({Assignment(*next)}, 1, 0);
  gain_ *= instance_->default_seconds() / next->default_seconds();
  instance_ = std::move(next);
  record(instance_->seconds() / (gain_ * instance_->default_seconds()));
}

void PlanSearch::record(std::optional<double> relative) {
  session_.record_schedules(*instance_);
  if (session_.options.controls.shard.position != 0) return;
  record_.config.clear();
  for (const PlanKnob& knob : instance_->outline.knobs)
    record_.config[knob.key] = instance_->option_of(knob);
  record_.relative = relative.value_or(record_.relative);
  session_.database.record({{session_.record_key(session_.plans.model), record_}});
}

}  // namespace tilewright::tuning
