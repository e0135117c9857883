#include "bench/race.h"

#include <benchmark/benchmark.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <map>

#include "autotune/tuner.h"
#include "bench/peak.h"
#include "codegen/compiled_kernel.h"
#include "codegen/llvm/targets.h"
#include "ir/error.h"
#include "schedules/cpu/space.h"
#include "schedules/lower.h"

extern "C" void omp_set_num_threads(int threads);

namespace tilewright {
namespace {

constexpr int kBursts = 41;
constexpr int kRunsPerBurst = 5;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// The first run of a burst only warms the caches.
double time_burst(const std::function<void()>& run) {
  run();
  std::vector<double> times(kRunsPerBurst);
  for (double& seconds : times) {
    const auto start = std::chrono::steady_clock::now();
    run();
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  return median(times);
}

double relative_error(const Array& got, const Array& wanted) {
  double error = 0;
  double norm = 0;
  for (int64_t i = 0; i < wanted.size(); ++i) {
    error += std::pow(got.at(i).real() - wanted.at(i).real(), 2);
    norm += std::pow(wanted.at(i).real(), 2);
  }
  return std::sqrt(error / norm);
}

class Track {
 public:
  Track(int threads, double tune_seconds)
      : target(resolve_target("host", threads)),
        peak(measure_fma_peak(target.threads)),
        tune_seconds_(tune_seconds) {
    omp_set_num_threads(target.threads);
  }

  void run(benchmark::State& state, const Race& race) {
    const Program program = race.kernel(target);
    const Lowered lowered = lower(schedule_for(program), "kernel");
    std::vector<Array> inputs;
    const std::vector<Array> packed = map_each(lowered.inputs, [&](const Stage& stage) {
      if (const auto* constant = stage.as<Constant>()) return pack(constant->data, stage.layout);
      inputs.push_back(
          random_array(stage.tensor.type(), constant_dims(stage.tensor.shape()), inputs.size()));
      return pack(inputs.back(), stage.layout);
    });
    const Buffer& stored = lowered.function.outputs.front();
    const Array output(stored.type(), constant_dims(stored.shape()));
    CompiledKernel kernel(compile_kernel(lowered.function, target), target.threads);
    kernel.bind(packed, {output});
    const Peer peer = race.peer(program, inputs);

    std::vector<double> times;
    std::vector<double> pairs;
    for ([[maybe_unused]] const auto iteration : state) {
      times.push_back(time_burst([&] { kernel.run(); }));
      pairs.push_back(time_burst(peer.run) / times.back());
      state.SetIterationTime(times.back());
    }
    const Stage& last = program.stage(program.outputs.front());
    const Array result = unpack(output, last.layout, constant_dims(last.tensor.shape()));
    if (!(relative_error(result, peer.result()) < 1e-4)) {
      state.SkipWithError("the results differ");
      has_failed = true;
      return;
    }
    // The machine may have been busy with something else when the peak was first measured.
    peak = std::max(peak, measure_fma_peak(target.threads));
    const double rate = race.operations / median(times);
    state.counters["GFLOP/s"] = rate / 1e9;
    state.counters["of_peak"] = rate / peak;
    state.counters["ratio"] = ratios[race.name] = median(pairs);
  }

  Target target;
  double peak;
  std::map<std::string, double> ratios;
  bool has_failed = false;

 private:
  [[nodiscard]] Schedule schedule_for(const Program& program) const {
    if (tune_seconds_ == 0) return default_schedule(program, target);
    const auto file =
        std::filesystem::temp_directory_path() / fmt::format("race-{}.jsonl", getpid());
    Database database(file, /*may_be_new=*/true);
    tune_kernels({program}, database, {target, tune_seconds_});
    std::filesystem::remove(file);
    return database.find(program, target).value();
  }

  double tune_seconds_;
};

/// Takes `--NAME=NUMBER` out of the arguments. 0 if it is not there.
double take_flag(std::vector<char*>& arguments, const std::string& name) {
  double value = 0;
  std::erase_if(arguments, [&](const char* argument) {
    const std::string prefix = "--" + name + "=";
    if (!std::string_view(argument).starts_with(prefix)) return false;
    char* end = nullptr;
    value = std::strtod(argument + prefix.size(), &end);
    return *end == '\0' && value >= 0;
  });
  return value;
}

}  // namespace

int run_races(int argc, char** argv, const std::string& peer_name, const std::vector<Race>& races) {
  benchmark::Initialize(&argc, argv);
  std::vector<char*> arguments(argv, argv + argc);
  const auto threads = static_cast<int>(take_flag(arguments, "threads"));
  const double tune_seconds = take_flag(arguments, "tune");
  if (benchmark::ReportUnrecognizedArguments(static_cast<int>(arguments.size()), arguments.data()))
    return 2;

  Track track(threads, tune_seconds);
  benchmark::AddCustomContext("peer", peer_name);
  benchmark::AddCustomContext("target", track.target.name);
  benchmark::AddCustomContext("threads", std::to_string(track.target.threads));
  for (const Race& race : races) {
    benchmark::RegisterBenchmark(race.name.c_str(),
                                 [&](benchmark::State& state) { track.run(state, race); })
        ->Iterations(kBursts)
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond);
  }
  benchmark::RunSpecifiedBenchmarks();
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
