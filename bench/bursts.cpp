#include "bench/bursts.h"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include "driver/commands/stopwatch.h"

namespace tilewright {
namespace {

constexpr size_t kRunsPerBurst = 5;
/// A slow runner gets fewer runs.
constexpr double kBurstSeconds = 0.1;
/// Long enough to wake a pool's threads and to spread them over the cores.
constexpr double kWarmUpSeconds = 0.005;
/// OMP_WAIT_POLICY=active makes threads spin for minutes.
constexpr double kLongestWaitSeconds = 0.25;

bool is_running(const std::filesystem::path& thread) {
  std::string status;
  std::getline(std::ifstream(thread / "stat"), status);
  return status.find(") R ") != std::string::npos;
}

/// A pool's idle threads spin for a while, and would take cores from another pool.
void wait_for_idle_threads() {
  const Stopwatch watch;
  const auto running = [] {
    return std::ranges::count_if(std::filesystem::directory_iterator("/proc/self/task"),
                                 is_running);
  };
  while (running() > 1 && watch.seconds() < kLongestWaitSeconds) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

}  // namespace

double time_burst(const std::function<void()>& run) {
  wait_for_idle_threads();
  for (const Stopwatch watch; watch.seconds() < kWarmUpSeconds;) run();
  std::vector<double> times;
  const Stopwatch burst;
  while (times.empty() || (times.size() < kRunsPerBurst && burst.seconds() < kBurstSeconds)) {
    const Stopwatch watch;
    run();
    times.push_back(watch.seconds());
  }
  return median(times);
}

}  // namespace tilewright
