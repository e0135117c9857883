// Makes a sum of products of narrow elements a sum of dot products of 32-bit words, for which the
// target has instructions.
//
//   let c[i, j] = sum[k: 64](i32(a[i, k]) * i32(b[k, j]))
//
//   =>  let a_words[i, k: 16] = pack(a[i, 4 * k], ..., a[i, 4 * k + 3])
//       let c_dot[i, j] = sum[k: 16](dot_u8_i8(a_words[i, k], b_words[k, j]))
//
// A word is an element like any other, so tiles, tails, packing and padding need nothing new. Where
// the elements already lie side by side, as in `a`, the words are a view and nothing computes them.
// Along the taps of a window, the words overlap.
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

/// Layouts must have been planned.
void pack_words(Graph& graph, const PassOptions& options);

}  // namespace tilewright
