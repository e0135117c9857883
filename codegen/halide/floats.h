// The one choice in an export to Halide.
#pragma once

#include <cstdint>

namespace tilewright {

enum class HalideFloats : uint8_t {
  /// What the interpreter computes, NaN and infinity included. Math functions and fused
  /// multiply-adds call the C library, one element at a time.
  Exact,
  /// What a Halide user would write: Halide's own min, max, argmin and math functions, under its
  /// fast-math rules. Only results that involve no NaN and no infinity are defined.
  Native,
};

}  // namespace tilewright
