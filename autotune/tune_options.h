// What a tuning session is told, and what it reports.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "autotune/records/record.h"
#include "codegen/llvm/object.h"
#include "schedules/schedule.h"

namespace tilewright {

enum class Search : uint8_t {
  Guided,
  /// Any point of a kernel's space with equal chances: the yardstick for the guided search.
  Random
};

/// One of several sessions that search at once, each on a copy of the records. They propose
/// different points, only the first tries other plans, and none holds the closing race: that is
/// left to an ordinary session on their merged records.
struct Share {
  uint64_t position = 0;
  uint64_t count = 1;
};

/// How a session searches, and what can stop it.
struct TuneControls {
  Search search = Search::Guided;
  uint64_t seed = 0;
  /// Asked many times a second, from several threads. Once it is true, the session ends at once
  /// with what it has recorded.
  std::function<bool()> should_stop = nullptr;
  Share share = {};
};

/// One distinct kernel of a tuning session.
struct TunedKernel {
  /// Positions in the model's list of kernels.
  std::vector<size_t> uses;
  int trials = 0;
  double default_seconds = 0;
  double best_seconds = 0;
};

enum class TuneEnding : uint8_t { Running, TimeIsUp, Converged, Stopped };

struct TuneStatus {
  TuneEnding ending = TuneEnding::Running;
  /// The plan that is ahead, and its kernels.
  tuning::Picks picks;
  std::vector<TunedKernel> kernels;
  /// For the whole model. The first is with the default plan and the default schedules.
  double untuned_seconds = 0;
  double best_seconds = 0;
  /// Whether those two come from the closing race, and are not estimates.
  bool is_confirmed = false;
  /// Of this session, those for other plans included; and those that it found in the database.
  int trials = 0;
  int earlier_trials = 0;
  std::map<tuning::Verdict, int> failures;
};

struct TuneOptions {
  Target target;
  double seconds = 60;
  /// Called after each round, with the time spent so far.
  std::function<void(const std::vector<TunedKernel>&, double elapsed)> on_progress = nullptr;
  /// By position: kernels that run with this schedule, and are neither searched nor recorded.
  std::map<size_t, Schedule> fixed = {};

  TuneControls controls = {};
  /// Like `on_progress`, with more to tell.
  std::function<void(const TuneStatus&)> on_status = nullptr;
  /// Takes the place of `compile_kernel`. Several threads call it at once.
  std::function<KernelObject(const Function&)> build = nullptr;
};

}  // namespace tilewright
