// Computes at compile time what constants alone decide, and writes single values as literals.
//
//   const w: f32[8, 4]                          const wt: f32[4, 8]
//   const two: f32[]                      =>    output y[i: 4, j: 8] = x[i, j] * wt[i, j] + 2.0
//   let wt[i: 4, j: 8] = w[j, i]
//   output y[i: 4, j: 8] = x[i, j] * wt[i, j] + two[]
//
// A large broadcast of a small constant stays a stage: it is cheaper to compute than to store. So
// does the dequantisation of weights, which would make them four times as large.
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

/// Also drops the stages that no output needs.
void fold_constants(Graph& graph, const PassOptions& options);

}  // namespace tilewright
