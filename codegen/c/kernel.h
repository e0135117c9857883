// From a lowered kernel to C functions.
//
//   parallel i in 0..N:         static void tw_k_loop_1(float *restrict t_y, int64_t i_i) {
//     y[i] = 1            =>      t_y[i_i] = 1.0f;
//                               }
//                               static void tw_k_body(float *restrict t_y, int64_t n_N, ...) {
//                               #pragma omp parallel for
//                                 for (int64_t i_i = 0; i_i < n_N; ++i_i) tw_k_loop_1(t_y, i_i);
//                               }
//                               static void tw_k(void *const *buffers, const int64_t *sizes, ...)
//
// Compilers heed `restrict` only on parameters, which is why the loops get functions of their own.
#pragma once

#include "codegen/llvm/object.h"

namespace tilewright::c {

/// The object's `bytes` are source text, which needs the runtime and `helpers_for` it.
KernelObject compile_kernel(const Function& lowered, const ListingOptions& listings);

}  // namespace tilewright::c
