// Racing our code against a peer's, under Google Benchmark.
//
// The runners take turns in short bursts, so all see the same machine, and the reported ratio is
// the median over those rounds.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "ir/target.h"
#include "te/array.h"

namespace tilewright {

/// What the flags say.
struct Rules {
  Target target;
  /// How long to tune each case that has no records yet, or 0 for no tuning.
  double tune_seconds = 0;
  /// A file of tuning records, which exists.
  std::filesystem::path database;
};

struct Runner {
  std::string name;
  std::function<void()> run;
  /// The output, in logical order. Call it after a run.
  std::function<Array()> result;
};

struct Runners {
  double operations;
  Runner ours;
  /// The peer's ways to do the same work. The fastest counts.
  std::vector<Runner> peers;
};

struct Race {
  std::string name;
  /// Compiles and tunes, so it is called only for the races that the filter picks.
  std::function<Runners(const Rules&)> make_runners;
};

/// A benchmark program's `main`. Besides Google Benchmark's flags it takes `--threads=N`,
/// `--tune=SECONDS` for each race, and `--db=FILE` to keep and reuse tuning records. Without a
/// record, a kernel gets its default schedule. A race whose results differ is an error.
int run_races(int argc, char** argv, const std::string& peer_name, const std::vector<Race>& races);

}  // namespace tilewright
