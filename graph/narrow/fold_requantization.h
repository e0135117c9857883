// Makes one expression of the way from integers to the next rounding, with its constants multiplied
// out, so that a layer's scales, its bias and the division by the next scale are one multiply-add.
//
//   let a[c] = f32(total[c]) * scale[c]
//   let b[c] = a[c] + bias[c]
//   let y[c] = u8(round(b[c] / 0.3))
//
//   =>  let y[c] = u8(round(fma(f32(total[c]), m[c], s[c])))
//
// A value that is almost a tie may then round to the other side. A rounding of floats that do not
// come from integers keeps its division, and so does one of exact arithmetic, whose ties are true
// ones.
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

void fold_requantization(Graph& graph, const PassOptions& options);

}  // namespace tilewright
