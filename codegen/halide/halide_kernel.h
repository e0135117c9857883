// Running a program through Halide's JIT, on our arrays. This header does not need Halide's.
//
//   HalideKernel kernel(program, {.scheduler = HalideScheduler::Adams2019, .threads = 8});
//   const std::vector<Array> outputs = kernel.bind(inputs);
//   for (...) kernel.run();
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "codegen/halide/floats.h"
#include "te/stage.h"

namespace tilewright {

/// `Plain` stores each stage in full, with serial loops. The others are Halide's autoschedulers.
enum class HalideScheduler : uint8_t { Plain, Adams2019, Mullapudi2016 };

std::string_view to_string(HalideScheduler scheduler);

struct HalideOptions {
  HalideFloats floats = HalideFloats::Exact;
  HalideScheduler scheduler = HalideScheduler::Plain;
  /// The machine to schedule for. Halide's pool takes its own size from $HL_NUM_THREADS.
  int threads = 1;
  int64_t last_level_cache_bytes = int64_t{16} << 20;
};

class HalideKernel {
 public:
  /// What Halide cannot schedule or compile is a UserError.
  HalideKernel(const Program& program, const HalideOptions& options);
  ~HalideKernel();

  /// Chooses what `run` reads, and returns the arrays that it writes.
  std::vector<Array> bind(const std::vector<Array>& inputs);

  /// A failed run-time check is a UserError.
  void run();

  /// Compiles the same schedule without assertions and bounds queries. Call it only after the
  /// bound inputs have passed a `run`.
  void drop_checks();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Halide's name for this machine: "x86-64-linux-avx-avx2-f16c-fma-sse41".
std::string halide_host_target();

}  // namespace tilewright
