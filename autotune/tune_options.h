// What a tuning session is told, and what it reports.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "autotune/database/record.h"
#include "ir/target.h"

namespace tilewright {

struct Function;
struct KernelObject;

enum class Search : uint8_t {
  Guided,
  /// Takes any candidate of a kernel's space with equal chances: the yardstick for the guided
  /// search.
  Random
};

/// One of several sessions that search at once, each on a copy of the records. They propose
/// different candidates, only the first tries other plans, and none runs the final validation: that
/// is left to an ordinary session on their merged records.
struct Shard {
  uint64_t position = 0;
  uint64_t count = 1;
};

/// How a session searches, and what can stop it.
struct TuneControls {
  Search search = Search::Guided;
  uint64_t seed = 0;
  /// It is called many times a second, from several threads. Once it is true, the session ends at
  /// once with what it has recorded.
  std::function<bool()> should_stop = nullptr;
  Shard shard = {};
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
  tuning::PlanConfig config;
  std::vector<TunedKernel> kernels;
  /// The whole model's times. The first is with the default plan and the default schedules.
  double untuned_seconds = 0;
  double best_seconds = 0;
  /// Whether those two come from the final validation, and are not estimates.
  bool is_confirmed = false;
  /// The trials of this session, those for other plans included, and the trials that it found in
  /// the database.
  int trials = 0;
  int earlier_trials = 0;
  std::map<tuning::TrialStatus, int> failures;
};

struct TuneOptions {
  Target target;
  double seconds = 60;
  TuneControls controls = {};
  /// Called after each round.
  std::function<void(const TuneStatus&)> on_status = nullptr;
  /// Takes the place of `compile_kernel`. Several threads call it at once.
  std::function<KernelObject(const Function&)> build = nullptr;
};

}  // namespace tilewright
