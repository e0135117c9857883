// What schedules and code generation need to know about the machine that will run the code.
#pragma once

#include <cstdint>
#include <string>

#include "ir/dtype.h"

namespace tilewright {

/// `resolve_target` in codegen/llvm/targets.h makes one from a `--target` string. The defaults
/// describe x86-64-v3.
struct Target {
  /// The canonical spelling, which keys tuning records.
  std::string name = "x86-64-v3";

  // LLVM's view.
  std::string triple = "x86_64-unknown-linux-gnu";
  std::string cpu = "x86-64-v3";
  std::string features;

  int vector_bytes = 32;
  int vector_registers = 16;

  // Data caches of one core.
  int64_t l1_bytes = int64_t{32} << 10;
  int64_t l2_bytes = int64_t{512} << 10;

  /// The thread count to schedule for. Compiled code runs with any count.
  int threads = 1;

  /// For CUDA, the compute capability, as in sm_80. The triple and the CPU are then those of the
  /// host, which only starts kernels.
  int sm = 0;
  /// Whether tensor cores may multiply f32 with 10 bits of fraction.
  bool allows_tf32 = false;

  [[nodiscard]] bool is_gpu() const { return sm != 0; }
  [[nodiscard]] int lanes(DType type) const { return vector_bytes / byte_size(type); }
};

}  // namespace tilewright
