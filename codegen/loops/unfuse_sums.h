// On a processor without fused multiply-adds, each one is a call into libm. A sum may round either
// way, so there its steps are taken apart:
//
//   total[j] = fma(a, b[j], total[j])      total[j] = a * b[j] + total[j]
#pragma once

#include "ir/stmt.h"

namespace tilewright {

Stmt unfuse_sums(const Stmt& stmt);

}  // namespace tilewright
