// Gives every buffer one axis.
//
//   a: f32[4, 8]; a[i, j]   =>   a: f32[32]; a[i * 8 + j]
#pragma once

#include "ir/stmt.h"

namespace tilewright {

Function flatten_buffers(Function function);

}  // namespace tilewright
