// The order of a session. It settles the plan roughly while every schedule is still the default,
// and then alternates heats, finals and second looks at the plan until the closing race.
#include "autotune/tuner.h"

#include "autotune/records/turns.h"
#include "autotune/session/closing.h"
#include "autotune/session/finals.h"
#include "ir/error.h"

namespace tilewright {
namespace {

using namespace tuning;

// The most that each may take of the time so far, as long as heats can use it.
constexpr double kFinalsShare = 0.2;
constexpr double kPlansShare = 0.3;
// Of the whole budget.
constexpr double kOpeningShare = 0.2;
constexpr double kClosingShare = 0.2;
/// Before this many rounds, the plan that is ahead is not tuned enough to meet a tuned rival.
constexpr int kRoundsBeforeRivals = 8;

class Tuner {
 public:
  Tuner(const Plans& plans, Database& database, const TuneOptions& options)
      : session_(plans, database, options), heats_(session_), turns_(database.file()) {}

  TuneStatus run() {
    TuneEnding ending = TuneEnding::TimeIsUp;
    try {
      open();
      if (search()) ending = TuneEnding::Converged;
      if (is_shared()) {
        estimate();
      } else {
        close();
      }
    } catch (const Abandoned&) {
      if (budget().is_stopped()) ending = TuneEnding::Stopped;
      if (plan_) session_.record_schedules(course());
      if (plan_) estimate();
    }
    session_.status.ending = ending;
    return session_.status;
  }

 private:
  [[nodiscard]] const Budget& budget() const { return session_.budget; }
  Course& course() { return plan_->course(); }

  [[nodiscard]] bool is_shared() const { return session_.options.controls.share.count > 1; }

  /// The moment by which the search must have ended.
  double search_end() {
    if (is_shared()) return budget().seconds();
    return budget().seconds() -
           std::min(closing_seconds(course()), kClosingShare * budget().seconds());
  }

  void wait_for_turn(double until) {
    // Longer than any step of a running session should take.
    const double patience = budget().elapsed() + std::min(budget().seconds() / 4, 30.0);
    turns_.take([&] { return budget().is_before(std::min(until, patience)); });
  }

  void open() {
    wait_for_turn(budget().seconds());
    session_.database.refresh();
    plan_.emplace(session_, heats_);
    session_.referee.time({Lineup(course())}, 1, 0);
    const double until = kOpeningShare * budget().seconds();
    if (budget().is_before(until - course().seconds()))
      session_.referee.time({Lineup(course())}, 3, until);
    heats_.place_inherited(course(), until);
    session_.record_schedules(course());
    report();
    while (has_time(until) &&
           step(plan_seconds_, [&] { return plan_->contest(false, search_end()); })) {
    }
  }

  /// True if it has converged.
  bool search() {
    double heats_seconds = 0;
    double finals_seconds = 0;
    double last_finals = 0;
    const auto finals = [&] {
      const double before = finals_seconds;
      const bool has_run =
          step(finals_seconds, [&] { return run_finals(session_, course(), search_end()); });
      if (has_run) last_finals = finals_seconds - before;
      return has_run;
    };
    // The last heats would be wasted without finals after them.
    const auto heats_end = [&] { return search_end() - last_finals; };
    for (int round = 0; has_time(heats_end()); ++round) {
      bool is_busy = step(heats_seconds, [&] { return heats_.run(course(), heats_end()); });
      const bool are_heats_over = !is_busy;
      if (are_heats_over || finals_seconds <= kFinalsShare * budget().elapsed())
        is_busy |= finals();
      const bool is_due =
          round >= kRoundsBeforeRivals && plan_seconds_ < kPlansShare * budget().elapsed();
      if ((are_heats_over || is_due) && has_time(heats_end() - longest_contest_)) {
        const double before = plan_seconds_;
        is_busy |= step(plan_seconds_, [&] { return plan_->contest(true, heats_end()); });
        longest_contest_ = std::max(longest_contest_, plan_seconds_ - before);
      }
      if (!is_busy) return true;
    }
    while (has_time(search_end()) && finals()) {
    }
    return false;
  }

  void close() {
    const double until = budget().elapsed() + (2 * closing_seconds(course()));
    wait_for_turn(budget().seconds() - closing_seconds(course()));
    if (!budget().is_before(budget().seconds() + 1 - (3 * course().seconds()))) throw Abandoned();
    close_session(session_, *plan_, std::min(until, budget().seconds()));
    describe_course();
  }

  /// Whether a few runs of the model fit before the moment `until`.
  bool has_time(double until) {
    if (budget().is_stopped()) throw Abandoned();
    return budget().is_before(until - (4 * course().seconds()));
  }

  /// Runs `work` in this session's turn, and adds its time to `account`.
  template <typename Work>
  bool step(double& account, const Work& work) {
    wait_for_turn(search_end());
    const double start = budget().elapsed();
    const bool has_worked = work();
    account += budget().elapsed() - start;
    if (has_worked) report();
    return has_worked;
  }

  void describe_course() {
    session_.status.picks = course().picks;
    session_.status.kernels = map_each(course().distinct, [&](const Task* task) {
      return TunedKernel{course().uses.at(task), task->trials, task->default_seconds(),
                         task->seconds};
    });
  }

  void estimate() {
    describe_course();
    session_.status.best_seconds = course().seconds();
    session_.status.untuned_seconds = plan_->gain() * course().default_seconds();
  }

  void report() {
    estimate();
    const TuneOptions& options = session_.options;
    if (options.on_status) options.on_status(session_.status);
    if (options.on_progress) options.on_progress(session_.status.kernels, budget().elapsed());
  }

  Session session_;
  Heats heats_;
  Turns turns_;
  std::optional<PlanSearch> plan_;
  double plan_seconds_ = 0;
  double longest_contest_ = 0;
};

}  // namespace

TuneStatus tune_plans(const Plans& plans, Database& database, const TuneOptions& options) {
  if (const auto [position, count] = options.controls.share; position >= count) {
    refuse("there is no share {} of {}; they count from 0", position, count);
  }
  return Tuner(plans, database, options).run();
}

std::vector<TunedKernel> tune_kernels(const std::vector<Program>& kernels, Database& database,
                                      const TuneOptions& options) {
  const auto outline = [&](const Picks& /*picks*/) { return PlanOutline{kernels, options.fixed}; };
  return tune_plans({"", outline}, database, options).kernels;
}

}  // namespace tilewright
