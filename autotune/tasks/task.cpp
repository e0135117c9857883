#include "autotune/tasks/task.h"

#include "autotune/database/kernel_key.h"
#include "autotune/tasks/budget.h"
#include "ir/error.h"
#include "schedules/space.h"

namespace tilewright::tuning {
namespace {

/// Smaller gains add up until they reach this, before they earn a kernel more trials.
constexpr double kNotableGain = 0.98;

}  // namespace

Task::Task(const Program& original, RecordKey key_of_records,
           const std::optional<Schedule>& recorded, bool has_fixed_schedule,
           const TuneOptions& options)
    : kernel(anonymous(original)),
      record_key(std::move(key_of_records)),
      is_fixed(has_fixed_schedule),
      original_(original),
      options_(options),
      is_recorded_(recorded.has_value()) {
  const auto recorded_candidate = [&] {
    Schedule schedule(kernel);
    schedule.apply(to_portable_steps(original, recorded->steps()));
    return Candidate({}, std::move(schedule), options.target);
  };
  if (is_fixed) {
    best = untuned = build_or_throw(recorded_candidate());
    return;
  }
  const Budget watch(options);
  Choices choices;
  Schedule schedule = schedule_or_plain(
      kernel, options.target, [&] { return choose_schedule(kernel, options.target, choices); });
  best = untuned = build_or_throw(Candidate(choices, std::move(schedule), options.target));
  build_seconds = watch.elapsed();
  population.emplace(*untuned, options.controls.search,
                     mix_hash(options.controls.seed, untuned->code), options.controls.shard);
  remeasured.insert(untuned->code);
  if (!recorded) return;
  const Candidate candidate = recorded_candidate();
  const CandidatePtr inherited =
      remeasured.insert(candidate.code).second ? build(candidate) : nullptr;
  if (!inherited) return;
  best = inherited;
  best->is_inherited = true;
}

CandidatePtr Task::build_or_throw(const Candidate& candidate) const {
  return std::make_shared<BuiltCandidate>(BuiltCandidate{
      candidate, CompiledSchedule(kernel, candidate.schedule, options_.target, options_.build)});
}

/// Even a bug of ours costs only the trial, as long as the default schedule is free of it.
CandidatePtr Task::build(const Candidate& candidate) const {
  try {
    return build_or_throw(candidate);
  } catch (const std::runtime_error&) {
    return nullptr;
  } catch (const InternalError&) {
    return nullptr;
  }
}

Record Task::trial_record(const Candidate& candidate, TrialStatus status, double relative) const {
  return {record_key, TrialRecord{candidate.code, status, relative, candidate.choices.config(),
                                  candidate.features}};
}

void Task::promote(const CandidatePtr& winner) {
  seconds *= winner->relative / best->relative;
  best = winner;
  is_recorded_ = false;
  population->move_to(*best);
  if (best->relative > kNotableGain * relative_at_gain_) return;
  relative_at_gain_ = best->relative;
  trials_since_gain = 0;
}

void Task::record_best(Database& database) {
  if (is_recorded_) return;
  Schedule schedule(original_);
  schedule.apply(from_portable_steps(original_, best->schedule.steps()));
  database.record(original_, options_.target, schedule, seconds, best->relative);
  is_recorded_ = true;
}

}  // namespace tilewright::tuning
