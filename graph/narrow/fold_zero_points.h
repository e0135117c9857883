// Takes the zero points out of a sum of products of bytes, and gives its operands the signs that
// the target's instructions want.
//
//   let c[i, j] = sum[k]((i32(a[i, k]) - 3) * i32(b[k, j]))
//
//   =>  let c_raw[i, j] = sum[k](i32(a[i, k]) * i32(b[k, j]))
//       let c_second[j] = sum[k](i32(b[k, j]))                  a constant, if b is one
//       let c[i, j] = c_raw[i, j] - 3 * c_second[j]
//
// Changing an operand's sign only moves its zero point by 128. All of it wraps as i32 does, so the
// result is exactly that of the definition.
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

void fold_zero_points(Graph& graph, const PassOptions& options);

}  // namespace tilewright
