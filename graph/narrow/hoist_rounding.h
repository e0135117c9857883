// Moves a rounding up through the stages that only pick among dequantised values, so that reshapes,
// concatenations and max pools work on bytes.
//
//   let x[i] = f32(q[i]) * 0.5
//   let m[i] = max[r: 2](x[2 * i + r])
//   let y[i] = u8(round(m[i] / 0.5))
//
//   =>  let x_rounded[i] = u8(round(x[i] / 0.5))
//       let m_rounded[i] = max[r: 2](x_rounded[2 * i + r])
//       let y[i] = m_rounded[i]
//
// Rounding keeps the order of values, so the result is the same. `tabulate` then finds that
// `x_rounded` is just `q`.
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

void hoist_rounding(Graph& graph, const PassOptions& options);

}  // namespace tilewright
