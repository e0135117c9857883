// Our scalar operations in Halide's terms. The two differ at the edges: Halide's division is
// Euclidean, its 32- and 64-bit integers must not overflow, and its floats assume fast math.
//
//   a + b on i32   =>   reinterpret<int32_t>(reinterpret<uint32_t>(a) + reinterpret<uint32_t>(b))
#pragma once

#include <Halide.h>

#include <vector>

#include "codegen/halide/floats.h"
#include "ir/scalar.h"

namespace tilewright {

Halide::Type halide_type(DType type);
Halide::Expr halide_literal(const Scalar& value);

/// What `evaluate` computes, but Select evaluates both sides. Run `widen_halves` first.
Halide::Expr halide_operation(Op op, DType result, const std::vector<Halide::Expr>& operands,
                              HalideFloats floats);

}  // namespace tilewright
