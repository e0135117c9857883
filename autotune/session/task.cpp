#include "autotune/session/task.h"

#include "autotune/kernel_key.h"
#include "autotune/session/budget.h"
#include "ir/error.h"
#include "schedules/space.h"

namespace tilewright::tuning {
namespace {

/// Smaller gains add up until they reach this, before they earn a kernel more trials.
constexpr double kNotableGain = 0.98;

}  // namespace

Task::Task(const Program& original, Subject subject_of_records,
           const std::optional<Schedule>& recorded, bool has_fixed_schedule,
           const TuneOptions& options)
    : kernel(anonymous(original)),
      subject(std::move(subject_of_records)),
      is_fixed(has_fixed_schedule),
      original_(original),
      options_(options),
      is_recorded_(recorded.has_value()) {
  const auto recorded_point = [&] {
    Schedule schedule(kernel);
    schedule.apply(to_portable_steps(original, recorded->steps()));
    return Point({{}, std::move(schedule)}, options.target);
  };
  if (is_fixed) {
    best = untuned = build_or_throw(recorded_point());
    return;
  }
  const Budget watch(options);
  Choices choices;
  Schedule schedule = schedule_or_plain(
      kernel, options.target, [&] { return choose_schedule(kernel, options.target, choices); });
  best = untuned = build_or_throw(Point({choices, std::move(schedule)}, options.target));
  build_seconds = watch.elapsed();
  population.emplace(kernel, options.target, untuned->point, options.controls.search,
                     mix_hash(options.controls.seed, untuned->point.code), options.controls.share);
  judged.insert(untuned->point.code);
  if (!recorded) return;
  const Point point = recorded_point();
  const ContenderPtr inherited = judged.insert(point.code).second ? build(point) : nullptr;
  if (!inherited) return;
  best = inherited;
  best->is_inherited = true;
}

ContenderPtr Task::build_or_throw(const Point& point) const {
  return std::make_shared<Contender>(
      Contender{point, Candidate(kernel, point.schedule, options_.target, options_.build)});
}

/// Even a bug of ours costs only the trial, as long as the default schedule is free of it.
ContenderPtr Task::build(const Point& point) const {
  try {
    return build_or_throw(point);
  } catch (const std::runtime_error&) {
    return nullptr;
  } catch (const InternalError&) {
    return nullptr;
  }
}

Record Task::trial_record(const Point& point, Verdict verdict, double relative) const {
  return {subject,
          TrialRecord{point.code, verdict, relative, point.choices.answers(), point.features}};
}

void Task::promote(const ContenderPtr& winner) {
  seconds *= winner->relative / best->relative;
  best = winner;
  is_recorded_ = false;
  population->move_to(best->point);
  if (best->relative > kNotableGain * relative_at_gain_) return;
  relative_at_gain_ = best->relative;
  trials_since_gain = 0;
}

void Task::record_best(Database& database) {
  if (is_recorded_) return;
  Schedule schedule(original_);
  schedule.apply(from_portable_steps(original_, best->point.schedule.steps()));
  database.record(original_, options_.target, schedule, seconds, best->relative);
  is_recorded_ = true;
}

}  // namespace tilewright::tuning
