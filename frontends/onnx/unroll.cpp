#include "frontends/onnx/unroll.h"

#include "frontends/onnx/limits.h"
#include "ir/error.h"
#include "te/ops/reshape.h"
#include "te/ops/slice.h"

namespace tilewright::onnx {

void check_iterations(int64_t count) {
  if (count <= kMostIterations) return;
  refuse(
      "it would be unrolled more than {} times, which is the limit; use operators on whole "
      "tensors, or repeat it in the calling program",
      kMostIterations);
}

Tensor stack(const std::vector<Tensor>& parts, int64_t axis) {
  return ops::concat(
      map_each(parts, [&](const Tensor& part) { return ops::unsqueeze(part, {axis}); }), axis);
}

}  // namespace tilewright::onnx
