// The C++ interface, whole. docs/cpp.md describes it.
//
//   const Tensor a = placeholder("a", DType::F32, {64, 32});
//   const Tensor b = placeholder("b", DType::F32, {32, 48});
//   const Var i("i", 64), j("j", 48), k("k", 32);
//   const Tensor c = compute("c", {i, j}, sum({k}, a(i, k) * b(k, j)));
//
//   Pipeline matmul({a, b}, {c});
//   matmul.schedule(c).split("j", 16, "jo", "ji").reorder({"k", "ji"}).vectorize("ji");
//   const Array product = matmul.jit().run({left, right})[0];
#pragma once

// IWYU pragma: begin_exports
#include "driver/bench/json.h"
#include "driver/bench/page.h"
#include "driver/executable.h"
#include "driver/pipeline.h"
#include "driver/reports.h"
#include "driver/schedule_writer.h"
#include "driver/version.h"
#include "driver/view.h"
#include "ir/error.h"
#include "te/array.h"
#include "te/autodiff/gradients.h"
#include "te/ops/ops.h"
#include "te/tensor.h"
// IWYU pragma: end_exports
