#include "te/ops/unpool.h"

#include "ir/error.h"
#include "ir/printer.h"
#include "te/ops/generate.h"
#include "te/ops/indices.h"
#include "te/ops/reshape.h"
#include "te/ops/scatter.h"

namespace tilewright::ops {

Tensor max_unpool(const Tensor& x, const Tensor& positions, const Shape& kernel,
                  const Window& window, const std::optional<Shape>& image) {
  expect_least_rank(x, 3, "the input");
  expect_rank(x, static_cast<int>(kernel.size()) + 2, "the input, given the kernel,");
  const Window given = completed(window, kernel.size());
  Shape shape = x.shape();
  for (size_t i = 0; i < kernel.size(); ++i) {
    shape[i + 2] = (shape[i + 2] - 1) * given.strides[i] + (kernel[i] - 1) * given.dilations[i] +
                   1 - given.pads[i] - given.pads[i + kernel.size()];
  }
  shape = image.value_or(shape);
  expect_rank(x, static_cast<int>(shape.size()), "the input, like the result,");
  const Shape flat = {element_count(x.shape())};
  const Tensor targets =
      without_negatives(conform(positions, x.shape(), "the indices, like the input,"));
  const Tensor zeros = full(shape, Scalar::from_integer(x.type(), 0));
  return reshape(scatter_elements(reshape(zeros, {element_count(shape)}), reshape(targets, flat),
                                  reshape(x, flat)),
                 shape);
}

Tensor columns_to_image(const Tensor& columns, const Shape& image, const Shape& kernel,
                        const Window& window) {
  expect_rank(columns, 3, "the input");
  const Index taps = element_count(kernel);
  Shape shape = {columns.shape()[0], floor_div(columns.shape()[1], taps)};
  append(shape, image);
  const Sliding sliding(placeholder("image", columns.type(), shape), kernel, window);
  const std::vector<Var> windows = map_each(sliding.spatial(), std::mem_fn(&WindowAxis::output));
  const Shape counts = map_each(windows, std::mem_fn(&Var::extent));
  const Tensor source = conform(columns, {shape[0], shape[1] * taps, element_count(counts)},
                                "the input, given the image and the block,");

  const std::vector<Var> axes = make_axes(shape);
  Point targets = {axes[0], axes[1]};
  Expr is_inside = true;
  for (const WindowAxis& axis : sliding.spatial()) {
    targets.push_back(axis.position() - axis.before);
    is_inside = is_inside && in_range(targets.back(), axis.input);
  }
  std::vector<Var> reduced = sliding.taps();
  const Expr value = source(axes[0], axes[1] * taps + ravel(as_indices(reduced), kernel),
                            ravel(as_indices(windows), counts));
  append(reduced, windows);
  return scatter("image", {axes, reduced, constant(columns.type(), 0), is_inside, value, targets,
                           columns.type() == DType::Bool ? Op::Max : Op::Add});
}

}  // namespace tilewright::ops
