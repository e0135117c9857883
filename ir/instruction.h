// The instructions that add a product of small matrices to a tile of accumulators. They are data:
// schedules, their checks and the back end know nothing of one but its row in the table.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "ir/dtype.h"

namespace tilewright {

/// accumulators[m, n] += sum[k](first[m, k] * second[n, k])
struct Instruction {
  /// How one side of the tile, m or n, is shared out among the threads of a warp. A thread holds
  /// `elements` of it, and position = thread * thread_stride + element * element_stride.
  struct Side {
    int64_t threads;
    int64_t elements;
    int64_t thread_stride;
    int64_t element_stride;

    [[nodiscard]] int64_t extent() const { return threads * elements; }
  };

  /// As `tensorize` spells it. Schedules and tuning records hold it, so it must not change.
  std::string_view name;
  /// Both have one size.
  std::array<DType, 2> inputs;
  DType accumulator;
  std::array<Side, 2> sides;
  /// The extent of k.
  int64_t depth;

  /// The first compute capability that has it.
  int first_sm;
  std::string_view llvm_intrinsic;
  /// The intrinsic that rounds each input first, if there is one. Users must allow that.
  std::string_view llvm_rounding = {};
};

/// Where several rows fit a stage, the first is the best.
std::span<const Instruction> instruction_table();

}  // namespace tilewright
