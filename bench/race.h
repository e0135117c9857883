// Racing a kernel against a peer's, under Google Benchmark.
//
// The two take turns in short bursts, so both see the same machine, and the reported ratio is the
// median over those pairs.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ir/target.h"
#include "te/stage.h"

namespace tilewright {

struct Peer {
  std::function<void()> run;
  /// The output of the last run, in logical order.
  std::function<Array()> result;
};

struct Race {
  std::string name;
  double operations;
  std::function<Program(const Target&)> kernel;
  /// Gets the kernel, and an array in logical order for each of its Input stages.
  std::function<Peer(const Program&, const std::vector<Array>&)> peer;
};

/// A benchmark program's `main`. Besides Google Benchmark's flags it takes `--threads=N` and
/// `--tune=SECONDS` for each kernel; untuned, kernels get their default schedules. A race whose two
/// results differ is an error.
int run_races(int argc, char** argv, const std::string& peer_name, const std::vector<Race>& races);

}  // namespace tilewright
