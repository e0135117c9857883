#include "te/ops/image_blocks.h"

#include <algorithm>

#include "ir/error.h"

namespace tilewright::ops {
namespace {

Shape checked_block(const Tensor& x, const std::vector<int64_t>& block) {
  if (block.empty() || std::ssize(block) >= x.rank() || std::ranges::min(block) < 1) {
    refuse("the block {} does not fit {}; give sizes of 1 or more, for axes after the first",
           list_text(block), type_of(x));
  }
  return {block.begin(), block.end()};
}

}  // namespace

Tensor space_to_batch(const Tensor& x, const std::vector<int64_t>& block) {
  Shape batches = checked_block(x, block);
  batches.push_back(x.shape()[0]);
  Shape shape = x.shape();
  Shape whole_blocks = x.shape();
  shape[0] = element_count(batches);
  for (size_t i = 0; i < block.size(); ++i) {
    shape[i + 1] = floor_div(shape[i + 1], block[i]);
    whole_blocks[i + 1] = shape[i + 1] * block[i];
  }
  const Tensor source = conform(x, whole_blocks, "to hold whole blocks, the input");
  return compute("batched", shape, [&](Point at) {
    const Point within = unravel(at[0], batches);
    at[0] = within.back();
    for (size_t i = 0; i < block.size(); ++i) at[i + 1] = at[i + 1] * block[i] + within[i];
    return source(at);
  });
}

Tensor batch_to_space(const Tensor& x, const std::vector<int64_t>& block) {
  Shape batches = checked_block(x, block);
  batches.push_back(floor_div(x.shape()[0], element_count(batches)));
  Shape shape = x.shape();
  shape[0] = element_count(batches);
  const Tensor source = conform(x, shape, "to fill whole blocks, the input");
  shape[0] = batches.back();
  for (size_t i = 0; i < block.size(); ++i) shape[i + 1] *= block[i];
  return compute("unbatched", shape, [&](Point at) {
    Point within;
    for (size_t i = 0; i < block.size(); ++i) {
      within.push_back(floor_mod(at[i + 1], block[i]));
      at[i + 1] = floor_div(at[i + 1], block[i]);
    }
    within.push_back(at[0]);
    at[0] = ravel(within, batches);
    return source(at);
  });
}

Tensor image_patches(const Tensor& x, const Shape& kernel, const Window& window) {
  const Sliding sliding(x, kernel, window);
  const Tensor padded = sliding.pad(x, Scalar::from_integer(x.type(), 0));
  Shape contents = kernel;
  contents.push_back(x.shape()[1]);
  const Var n("n", x.shape()[0]);
  const Var c("c", element_count(contents));
  Point tap = unravel(c, contents);
  const Expr element = padded(sliding.source(n, tap.back()));
  tap.pop_back();
  return compute("patches", sliding.output_axes(n, c),
                 substitute(element, bind_vars(sliding.taps(), tap)));
}

}  // namespace tilewright::ops
