// A program as an unscheduled Halide pipeline. docs/halide.md lists the limits.
//
//   c[i, j] = sum[k](a[i, k] * b[k, j])   =>   c(j, i) = 0;  c(j, i) += a(k, i) * b(j, k);
//
// Halide lists dimensions innermost first, so a row-major tensor has its axes reversed.
#pragma once

#include <Halide.h>

#include <vector>

#include "codegen/halide/floats.h"
#include "te/stage.h"

namespace tilewright {

struct HalideExport {
  /// Its outputs are the program's, in order. They are dense, as the inputs are.
  Halide::Pipeline pipeline;
  /// One for each Input stage, in order.
  std::vector<Halide::ImageParam> inputs;
  /// One for each of the program's `sizes()`, in order.
  std::vector<Halide::Param<int32_t>> sizes;
  /// One for each computed stage, in order, to write a schedule for.
  std::vector<Halide::Func> stages;
};

/// Layouts are ignored. The autoschedulers get the estimated sizes as estimates.
HalideExport export_to_halide(const Program& program, HalideFloats floats = HalideFloats::Exact);

/// A buffer that shares the elements of `array`, and does not keep them alive.
Halide::Buffer<> halide_view(Array array);

}  // namespace tilewright
