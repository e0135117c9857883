// The C++ interface, whole. It consists of the names that docs/cpp.md, docs/gradients.md and the
// examples show, and later releases keep those working. Any other name that these headers happen to
// declare is internal, and may change in any release.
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
#include "api/executable.h"
#include "api/pipeline.h"
#include "api/schedule_writer.h"
#include "api/view.h"
#include "driver/reports/bench/json.h"
#include "driver/reports/bench/page.h"
#include "driver/reports/reports.h"
#include "driver/reports/version.h"
#include "ir/error.h"
#include "te/array.h"
#include "te/autodiff/gradients.h"
#include "te/equations.h"
#include "te/inferred_extents.h"
#include "te/ops/ops.h"
#include "te/tensor.h"
// IWYU pragma: end_exports
