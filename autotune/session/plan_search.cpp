#include "autotune/session/plan_search.h"

#include "autotune/session/finals.h"
#include "autotune/session/regions.h"
#include "autotune/statistics.h"

namespace tilewright::tuning {
namespace {

constexpr int kFirstLaps = 3;
constexpr int kLastLaps = 8;
constexpr size_t kFewestLaps = 5;
/// A region must take at most this share of the time for certain.
constexpr double kWinning = 0.98;
/// For each kernel of a rival that is tuned.
constexpr size_t kRivalTrials = 9;
/// The ratio of a move that cannot be planned, built or run, or that gives other results.
constexpr double kFailure = 100;

}  // namespace

PlanSearch::PlanSearch(Session& session, Heats& heats)
    : session_(session),
      heats_(heats),
      record_(session.database.find_plan(session.plans.model, session.options.target)
                  .value_or(PlanRecord{})),
      course_(session.lay_out(record_.picks)) {}

bool PlanSearch::contest(bool may_tune, double until) {
  if (session_.options.controls.share.position != 0) return false;
  const Moves moves = next_moves(*course_, record_.attempts, may_tune);
  if (moves.picks.empty()) return false;
  const auto earlier = record_.attempts;
  if (!moves.sweep.empty()) record_.attempts[moves.sweep] = {};
  Picks wanted = course_->picks;
  for (const auto& [fork, option] : moves.picks) {
    wanted[fork] = option;
    if (moves.sweep.empty()) record_.attempts[attempt_name(fork, option)] = {kFailure, true};
  }

  std::unique_ptr<Course> rival;
  Picks picks = course_->picks;
  try {
    rival = session_.lay_out(wanted);
    picks = winning_picks(*rival, moves, until);
  } catch (const Abandoned&) {
    record_.attempts = earlier;
    throw;
  } catch (const InternalError&) {  // NOLINT(bugprone-empty-catch): its moves stand as failures.
  } catch (const ScheduleError&) {  // NOLINT(bugprone-empty-catch)
  }
  if (picks != course_->picks) {
    adopt(picks);
  } else {
    record(course_->seconds() / (gain_ * course_->default_seconds()));
  }
  return true;
}

Picks PlanSearch::winning_picks(Course& rival, const Moves& moves, double until) {
  const std::vector<Region> regions = find_regions(*course_, rival);
  std::vector<std::vector<double>> ratios(regions.size());
  const auto race = [&](int laps) {
    const auto times = session_.referee.time({Lineup(*course_), Lineup(rival)}, laps, until);
    for (size_t i = 0; i < regions.size(); ++i) {
      append(ratios[i], ratios_of(seconds_at(times[1], regions[i].after),
                                  seconds_at(times[0], regions[i].before)));
    }
  };
  if (moves.are_tuned) {
    race(1);
    heats_.place_inherited(rival, until);
    const double tuning_end = (session_.budget.elapsed() + until) / 2;
    while (session_.budget.is_before(tuning_end) && heats_.run(rival, tuning_end, kRivalTrials)) {
    }
    run_finals(session_, rival, (tuning_end + until) / 2);
    std::ranges::fill(ratios, std::vector<double>());
  }
  race(kFirstLaps);
  if (std::ranges::any_of(ratios, [](const auto& each) { return median(each) < 1; }))
    race(kLastLaps);

  Picks picks = course_->picks;
  for (size_t i = 0; i < regions.size(); ++i) {
    const Region& region = regions[i];
    double ratio = median(ratios[i]);
    bool wins = ratios[i].size() >= kFewestLaps && ratio + error_of_median(ratios[i]) < kWinning;
    if (wins && !session_.referee.check(*course_, region.before, rival, region.after)) {
      ++session_.status.failures[Verdict::Wrong];
      wins = false;
      ratio = kFailure;
    }
    if (wins) picks = with_region(picks, region, rival.picks);
    // What a sweep gains or loses at several forks together says little about each.
    if (!moves.sweep.empty() && region.forks.size() > 1) continue;
    for (const Fork& fork : course_->outline.forks) {
      if (!contains(region.forks, fork.key)) continue;
      record_.attempts[attempt_name(fork.key, rival.pick(fork))] = {ratio, moves.are_tuned};
      if (wins)
        record_.attempts[attempt_name(fork.key, course_->pick(fork))] = {1 / ratio,
                                                                         moves.are_tuned};
    }
  }
  return picks;
}

void PlanSearch::adopt(const Picks& picks) {
  std::unique_ptr<Course> next = session_.lay_out(picks);
  const auto is_untimed = [](const Task* task) { return task->seconds == 0; };
  if (std::ranges::any_of(next->distinct, is_untimed)) session_.referee.time({Lineup(*next)}, 1, 0);
  gain_ *= course_->default_seconds() / next->default_seconds();
  course_ = std::move(next);
  record(course_->seconds() / (gain_ * course_->default_seconds()));
}

void PlanSearch::record(double relative) {
  session_.record_schedules(*course_);
  // Beside records of format 1, even the default plan has to be named, or theirs would be used.
  const bool is_news = !record_.attempts.empty() || record_.picks != course_->picks;
  if (!is_news && !session_.database.has_format_1()) return;
  record_.picks = course_->picks;
  record_.relative = relative;
  session_.database.record({{session_.subject(session_.plans.model), record_}});
}

}  // namespace tilewright::tuning
