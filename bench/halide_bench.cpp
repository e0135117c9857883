// Each kernel of bench/kernels/, written with no schedule, beside the better of Halide's two CPU
// autoschedulers on the same definition. docs/halide.md says what Halide is given.
#include <malloc.h>

#include <cstdlib>
#include <fstream>
#include <memory>

#include "bench/entries.h"
#include "codegen/halide/halide_kernel.h"
#include "ir/error.h"

namespace tilewright {
namespace {

/// Linux lists a core's caches from the nearest to the last, as "32768K".
int64_t last_level_cache_bytes() {
  int64_t bytes = HalideOptions().last_level_cache_bytes;
  for (int index = 0;; ++index) {
    std::ifstream file(fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}/size", index));
    int64_t kibibytes = 0;
    if (!(file >> kibibytes)) return bytes;
    bytes = kibibytes << 10;
  }
}

Runner halide_runner(const Entry& entry, HalideScheduler scheduler, int threads) {
  const auto kernel = std::make_shared<HalideKernel>(
      entry.program,
      HalideOptions{HalideFloats::Native, scheduler, threads, last_level_cache_bytes()});
  Array output = kernel->bind(entry.inputs).front();
  kernel->run();
  kernel->drop_checks();
  return {std::string(to_string(scheduler)), [=] { kernel->run(); }, [=] { return output; }};
}

Runners make_runners(const std::string& name, const Rules& rules) {
  const int threads = rules.target.threads;
  setenv("HL_NUM_THREADS", std::to_string(threads).c_str(), /*replace=*/1);
  const Entry entry = enter_model(name, rules);
  Runners runners{entry.program.operation_count(), entry.runner};
  for (const auto scheduler : {HalideScheduler::Adams2019, HalideScheduler::Mullapudi2016}) {
    try {
      runners.peers.push_back(halide_runner(entry, scheduler, threads));
    } catch (const UserError& error) {
      fmt::print(stderr, "{}: {} drops out. {}\n", name, to_string(scheduler), error.what());
    }
  }
  return runners;
}

}  // namespace
}  // namespace tilewright

int main(int argc, char** argv) {
  using namespace tilewright;
  // Halide allocates in each call. Keeping freed memory spares it the page faults.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);

  const std::vector<std::string> names{"matmul",   "matmul_odd", "batched_matmul", "nearest",
                                       "min_plus", "blur",       "softmax",        "layer_norm",
                                       "conv",     "unsharp",    "sobel",          "median"};
  const auto race_of = [](const std::string& name) {
    return Race{name, [=](const Rules& rules) { return make_runners(name, rules); }};
  };
  fmt::print(stderr, "Halide's target is {}.\n", halide_host_target());
  return run_races(argc, argv, "Halide", map_each(names, race_of));
}
