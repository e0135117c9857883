// Divides a kernel between the host, which only loops and launches, and the GPU.
//
//   blocks for b in 9:                     launch for b in 9, with 64 threads:
//     s[0] = ...                             threads for t in 64: if t < 1: s[0] = ...
//     threads for i in 50: ...       =>      threads for t in 64: if t < 50: ...
//   y[0] = ...                             launch for b in 1, with 1 thread: ...
//
// Afterwards every loop over threads is over all those of its launch, and all work is inside one.
#pragma once

#include "ir/stmt.h"

namespace tilewright::gpu {

/// The launches' lists of buffers and variables are left empty.
Stmt outline_launches(const Stmt& stmt);

}  // namespace tilewright::gpu
