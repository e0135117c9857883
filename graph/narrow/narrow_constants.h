// Stores large constants in the bits that they need, and lets their readers widen them in
// registers.
//
//   const w: f32[64, 64]      converted from f16     =>    w[k, j] becomes f32(w_narrow[k, j])
//   const q: u8[64, 64]       all below 16           =>    q[k, j] becomes
//                                                          q_narrow[k // 2, j] >> 4 * (k % 2) & 15
//
// It runs late, so all other passes treat a model of f16 as they do one of f32.
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

void narrow_constants(Graph& graph, const PassOptions& options);

}  // namespace tilewright
