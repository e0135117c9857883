// Rounds to integer levels with two comparisons and one addition.
//
//   u8(round(x) + 3)   =>   u8(bitcast<u32>(clamp(x, -3, 252) + 0x1.8p23)) + 3
//
// The last bit of that sum is worth 1, so the addition rounds to even, and leaves the integer in
// the low bits. A level that goes straight back to f32 never leaves the floats.
#pragma once

#include "ir/stmt.h"

namespace tilewright {

Stmt expand_rounding(const Stmt& stmt);

}  // namespace tilewright
