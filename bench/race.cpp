#include "bench/race.h"

#include <benchmark/benchmark.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <map>

#include "bench/bursts.h"
#include "codegen/llvm/targets.h"
#include "driver/commands/bench/roofline.h"
#include "ir/error.h"
#include "ir/support.h"

extern "C" void omp_set_num_threads(int threads);

namespace tilewright {
namespace {

constexpr int kBursts = 41;

/// Integers are positions, and rounding may tip a rare near-tie between two of them.
bool is_close(const Array& got, const Array& wanted) {
  double error = 0;
  double norm = 0;
  double mismatches = 0;
  for (int64_t i = 0; i < wanted.size(); ++i) {
    error += std::pow(got.at(i).real() - wanted.at(i).real(), 2);
    norm += std::pow(wanted.at(i).real(), 2);
    mismatches += got.at(i) == wanted.at(i) ? 0 : 1;
  }
  return is_float(wanted.type()) ? std::sqrt(error / norm) < 1e-4
                                 : mismatches / static_cast<double>(wanted.size()) < 1e-3;
}

class Track {
 public:
  explicit Track(Rules rules) : peak(measure_peak(rules.target)), rules_(std::move(rules)) {
    omp_set_num_threads(rules_.target.threads);
  }

  void run(benchmark::State& state, const Race& race) {
    try {
      measure(state, race.name, race.make_runners(rules_));
    } catch (const UserError& error) {
      state.SkipWithError(error.what());
      has_failed = true;
    }
  }

  double peak;
  std::map<std::string, double> ratios;
  bool has_failed = false;

 private:
  void measure(benchmark::State& state, const std::string& name, const Runners& runners) {
    const auto& [operations, ours, peers] = runners;
    if (peers.empty()) refuse("no peer can run this kernel");
    std::vector<double> times;
    std::vector<std::vector<double>> rounds(peers.size());
    for ([[maybe_unused]] const auto iteration : state) {
      times.push_back(time_burst(ours.run));
      for (size_t i = 0; i < peers.size(); ++i) {
        rounds[i].push_back(time_burst(peers[i].run) / times.back());
      }
      state.SetIterationTime(times.back());
    }

    const std::vector<double> medians = map_each(rounds, median<double>);
    std::vector<std::string> labels;
    for (size_t i = 0; i < peers.size(); ++i) {
      if (!is_close(ours.result(), peers[i].result())) {
        refuse("the result differs from that of {}", peers[i].name);
      }
      labels.push_back(fmt::format("{:.2f}x {}", medians[i], peers[i].name));
    }
    if (peers.size() > 1) state.SetLabel(join(labels));
    // The machine may have been busy with something else when the peak was first measured.
    peak = std::max(peak, measure_peak(rules_.target));
    const double rate = operations / median(times);
    state.counters["GFLOP/s"] = rate / 1e9;
    state.counters["of_peak"] = rate / peak;
    state.counters["ratio"] = ratios[name] = std::ranges::min(medians);
  }

  Rules rules_;
};

/// Takes `--NAME=VALUE` out of the arguments, if `accept` accepts the value.
void take_flag(std::vector<char*>& arguments, const std::string& name,
               const std::function<bool(const char*)>& accept) {
  const std::string prefix = "--" + name + "=";
  std::erase_if(arguments, [&](const char* argument) {
    return std::string_view(argument).starts_with(prefix) && accept(argument + prefix.size());
  });
}

/// 0 if the flag is not there.
double take_number(std::vector<char*>& arguments, const std::string& name) {
  double value = 0;
  take_flag(arguments, name, [&](const char* text) {
    char* end = nullptr;
    value = std::strtod(text, &end);
    return *end == '\0' && value >= 0;
  });
  return value;
}

}  // namespace

int run_races(int argc, char** argv, const std::string& peer_name, const std::vector<Race>& races) {
  benchmark::Initialize(&argc, argv);
  std::vector<char*> arguments(argv, argv + argc);
  const auto threads = static_cast<int>(take_number(arguments, "threads"));
  const double tune_seconds = take_number(arguments, "tune");
  std::filesystem::path database;
  take_flag(arguments, "db", [&](const char* text) { return !(database = text).empty(); });
  if (benchmark::ReportUnrecognizedArguments(static_cast<int>(arguments.size()), arguments.data()))
    return 2;

  const auto temporary =
      std::filesystem::temp_directory_path() / fmt::format("race-{}.jsonl", getpid());
  const Rules rules{resolve_target("host", threads), tune_seconds,
                    database.empty() ? temporary : database};
  if (!exists(rules.database) && !std::ofstream(rules.database)) {
    fmt::print(stderr, "cannot create {}; check its folder\n", quote(rules.database.string()));
    return 1;
  }

  Track track(rules);
  benchmark::AddCustomContext("peer", peer_name);
  benchmark::AddCustomContext("target", rules.target.name);
  benchmark::AddCustomContext("threads", std::to_string(rules.target.threads));
  for (const Race& race : races) {
    benchmark::RegisterBenchmark(race.name.c_str(),
                                 [&](benchmark::State& state) { track.run(state, race); })
        ->Iterations(kBursts)
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond);
  }
  benchmark::RunSpecifiedBenchmarks();
  if (database.empty()) std::filesystem::remove(rules.database);
  if (track.ratios.empty()) return static_cast<int>(track.has_failed);

  fmt::print(stderr, "FMA peak: {:.0f} GFLOP/s.\n", track.peak / 1e9);
  double logs = 0;
  for (const auto& [name, ratio] : track.ratios) logs += std::log(ratio);
  const auto& [slowest, lowest] =
      *std::ranges::min_element(track.ratios, {}, [](const auto& entry) { return entry.second; });
  fmt::print(stderr, "Geometric mean over {} kernels: {:.2f}x {}. Lowest: {:.2f}x, {}.\n",
             track.ratios.size(), std::exp(logs / static_cast<double>(track.ratios.size())),
             peer_name, lowest, slowest);
  return static_cast<int>(track.has_failed);
}

}  // namespace tilewright
