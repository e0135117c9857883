// The time that a tuning session has.
#pragma once

#include <chrono>

#include "autotune/tune_options.h"

namespace tilewright::tuning {

class Budget {
 public:
  explicit Budget(const TuneOptions& options) : options_(options) {}

  [[nodiscard]] double seconds() const { return options_.seconds; }
  [[nodiscard]] double elapsed() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  [[nodiscard]] bool is_stopped() const {
    return options_.controls.should_stop && options_.controls.should_stop();
  }
  /// Whether there is still time before `moment`, in seconds from the start.
  [[nodiscard]] bool is_before(double moment) const { return elapsed() < moment && !is_stopped(); }
  /// Work is planned to end in time. What is still running this late is given up.
  [[nodiscard]] bool is_spent() const { return !is_before(seconds() + kGraceSeconds); }

 private:
  static constexpr double kGraceSeconds = 2;

  const TuneOptions& options_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace tilewright::tuning
