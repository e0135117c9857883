// The order of a session. It settles the plan roughly while every schedule is still the default,
// and then alternates screening, re-measurement and second looks at the plan until the final
// validation.
#include "autotune/tuner.h"

#include "autotune/measure/measurement_lock.h"
#include "autotune/search/remeasurement.h"
#include "autotune/search/validation.h"
#include "ir/error.h"

namespace tilewright {
namespace {

using namespace tuning;

// The largest share of the time so far that each may take, as long as screening can use the rest.
constexpr double kRemeasuringShare = 0.2;
constexpr double kPlansShare = 0.3;
// Shares of the whole budget.
constexpr double kOpeningShare = 0.2;
constexpr double kValidationShare = 0.2;
/// Before this many rounds, the plan that is ahead is not tuned enough to be compared with a tuned
/// alternative.
constexpr int kRoundsBeforeAlternatives = 8;

class Tuner {
 public:
  Tuner(const Plans& plans, Database& database, const TuneOptions& options)
      : session_(plans, database, options), screening_(session_), lock_(database.file()) {}

  TuneStatus run() {
    TuneEnding ending = TuneEnding::TimeIsUp;
    try {
      open();
      if (search()) ending = TuneEnding::Converged;
      if (is_shard()) {
        estimate();
      } else {
        close();
      }
    } catch (const Abandoned&) {
      if (budget().is_stopped()) ending = TuneEnding::Stopped;
      if (plan_) session_.record_schedules(instance());
      if (plan_) estimate();
    }
    session_.status.ending = ending;
    return session_.status;
  }

 private:
  [[nodiscard]] const Budget& budget() const { return session_.budget; }
  PlanInstance& instance() { return plan_->instance(); }

  [[nodiscard]] bool is_shard() const { return session_.options.controls.shard.count > 1; }

  /// The moment by which the search must have ended.
  double search_end() {
    if (is_shard()) return budget().seconds();
    return budget().seconds() -
           std::min(validation_seconds(instance()), kValidationShare * budget().seconds());
  }

  void wait_for_lock(double until) {
    // Longer than any step of a running session should take.
    const double patience = budget().elapsed() + std::min(budget().seconds() / 4, 30.0);
    lock_.take([&] { return budget().is_before(std::min(until, patience)); });
  }

  void open() {
    wait_for_lock(budget().seconds());
    session_.database.refresh();
    plan_.emplace(session_, screening_);
    session_.measurer.time({Assignment(instance())}, 1, 0);
    const double until = kOpeningShare * budget().seconds();
    if (budget().is_before(until - instance().seconds()))
      session_.measurer.time({Assignment(instance())}, 3, until);
    screening_.measure_inherited(instance(), until);
    plan_->record();
    report();
    while (has_time(until) &&
           timed(plan_seconds_, [&] { return plan_->try_alternative(false, search_end()); })) {
    }
  }

  /// Returns true if the search has converged.
  bool search() {
    double screening_seconds = 0;
    double remeasuring_seconds = 0;
    double last_remeasuring = 0;
    const auto remeasure_best = [&] {
      const double before = remeasuring_seconds;
      const bool has_run =
          timed(remeasuring_seconds, [&] { return remeasure(session_, instance(), search_end()); });
      if (has_run) last_remeasuring = remeasuring_seconds - before;
      return has_run;
    };
    // The last screening would be wasted without re-measurement after it.
    const auto screening_end = [&] { return search_end() - last_remeasuring; };
    for (int round = 0; has_time(screening_end()); ++round) {
      bool is_busy =
          timed(screening_seconds, [&] { return screening_.run(instance(), screening_end()); });
      const bool is_screening_over = !is_busy;
      if (is_screening_over || remeasuring_seconds <= kRemeasuringShare * budget().elapsed())
        is_busy |= remeasure_best();
      const bool is_due =
          round >= kRoundsBeforeAlternatives && plan_seconds_ < kPlansShare * budget().elapsed();
      if ((is_screening_over || is_due) && has_time(screening_end() - longest_alternative_)) {
        const double before = plan_seconds_;
        is_busy |=
            timed(plan_seconds_, [&] { return plan_->try_alternative(true, screening_end()); });
        longest_alternative_ = std::max(longest_alternative_, plan_seconds_ - before);
      }
      if (!is_busy) return true;
    }
    while (has_time(search_end()) && remeasure_best()) {
    }
    return false;
  }

  void close() {
    const double until = budget().elapsed() + (2 * validation_seconds(instance()));
    wait_for_lock(budget().seconds() - validation_seconds(instance()));
    if (!budget().is_before(budget().seconds() + 1 - (3 * instance().seconds()))) throw Abandoned();
    validate(session_, *plan_, std::min(until, budget().seconds()));
    describe_instance();
  }

  /// Whether a few runs of the model fit before the moment `until`.
  bool has_time(double until) {
    if (budget().is_stopped()) throw Abandoned();
    return budget().is_before(until - (4 * instance().seconds()));
  }

  /// Runs `work` in this session's turn, and adds its time to `account`.
  template <typename Work>
  bool timed(double& account, const Work& work) {
    wait_for_lock(search_end());
    const double start = budget().elapsed();
    const bool has_worked = work();
    account += budget().elapsed() - start;
    if (has_worked) report();
    return has_worked;
  }

  void describe_instance() {
    session_.status.config = instance().config;
    session_.status.kernels = map_each(instance().distinct, [&](const Task* task) {
      return TunedKernel{instance().uses.at(task), task->trials, task->default_seconds(),
                         task->seconds};
    });
  }

  void estimate() {
    describe_instance();
    session_.status.best_seconds = instance().seconds();
    session_.status.untuned_seconds = plan_->gain() * instance().default_seconds();
  }

  void report() {
    estimate();
    const TuneOptions& options = session_.options;
    if (options.on_status) options.on_status(session_.status);
  }

  Session session_;
  Screening screening_;
  MeasurementLock lock_;
  std::optional<PlanSearch> plan_;
  double plan_seconds_ = 0;
  double longest_alternative_ = 0;
};

}  // namespace

TuneStatus tune_plans(const Plans& plans, Database& database, const TuneOptions& options) {
  if (const auto [position, count] = options.controls.shard; position >= count) {
    refuse("there is no shard {} of {}; they count from 0", position, count);
  }
  return Tuner(plans, database, options).run();
}

}  // namespace tilewright
