// Convolution, matrix products, pooling and normalisation.
#include "frontends/onnx/converters.h"
#include "frontends/onnx/window_attributes.h"
#include "ir/error.h"
#include "te/ops/broadcast.h"
#include "te/ops/ops.h"

namespace tilewright::onnx {
namespace {

double epsilon_of(Call& call) { return call.real("epsilon", ops::kDefaultEpsilon); }

Tensor conv_transpose(Call& call) {
  const Tensor x = call.input(0);
  const std::vector<int64_t> none;
  std::vector<int64_t> sizes = call.integers("output_shape", none);
  // Some exporters list the batch and the channels too.
  if (x.rank() > 2 && std::ssize(sizes) == x.rank()) sizes.erase(sizes.begin(), sizes.begin() + 2);
  const ops::TransposedWindow window{
      window_of(call), call.integers("output_padding", none), {sizes.begin(), sizes.end()}};
  return ops::conv_transpose(x, weights_of(call, 1), call.optional_input(2), window,
                             call.integer("group", 1));
}

Tensor deform_conv(Call& call) {
  const ops::Deformation deformation{call.input(2), call.optional_input(4),
                                     call.integer("offset_group", 1)};
  return ops::deform_conv(call.input(0), weights_of(call, 1), call.optional_input(3), deformation,
                          window_of(call), call.integer("group", 1));
}

Tensor columns_to_image(Call& call) {
  return ops::columns_to_image(call.input(0), ops::sizes_from("image", call.values(1)),
                               ops::sizes_from("block", call.values(2), 2), window_of(call));
}

Tensor max_unpool(Call& call) {
  std::optional<Shape> image;
  if (call.has_input(2)) image = ops::sizes_from("size", call.values(2));
  return ops::max_unpool(call.input(0), call.input(1), kernel_of(call), window_of(call), image);
}

Tensor einsum(Call& call) { return ops::einsum(call.text("equation"), call.all_inputs()); }

Tensor grouped_matmul(Call& call) {
  return ops::grouped_matmul(call.input(0), call.input(1), call.input(2), call.optional_input(3),
                             call.flag("transB"));
}

Results max_pool(Call& call) {
  const Tensor x = call.input(0);
  const Shape kernel = kernel_of(call);
  const ops::Window window = pool_window_of(call);
  const bool column_major = call.flag("storage_order");
  std::vector<Tensor> results = {ops::max_pool(x, kernel, window)};
  if (call.output_count() > 1) {
    results.push_back(ops::max_pool_positions(x, kernel, window, column_major));
  }
  return results;
}

Tensor average_pool(Call& call) {
  return ops::average_pool(call.input(0), kernel_of(call), pool_window_of(call),
                           call.flag("count_include_pad"));
}

Tensor lp_pool(Call& call) {
  return ops::lp_pool(call.input(0), kernel_of(call), pool_window_of(call), call.integer("p", 2));
}

Results batch_norm(Call& call) {
  const double momentum = call.real("momentum", 0.9);
  if (!call.flag("spatial", true)) {
    refuse("spatial = 0 is not supported; export the model with opset 9 or later");
  }
  if (call.flag("training_mode")) {
    const ops::TrainedNorm norm =
        ops::training_batch_norm(call.input(0), call.input(1), call.input(2), call.input(3),
                                 call.input(4), momentum, epsilon_of(call));
    return std::vector{norm.result, norm.mean, norm.variance};
  }
  return ops::batch_norm(call.input(0), call.input(1), call.input(2), call.input(3), call.input(4),
                         epsilon_of(call));
}

Tensor instance_norm(Call& call) {
  return ops::instance_norm(call.input(0), call.input(1), call.input(2), epsilon_of(call));
}

Tensor group_norm(Call& call) {
  call.ignore("stash_type");
  const Tensor x = call.input(0);
  const int64_t groups = call.integer("num_groups");
  // Before opset 21 the parameters have one element per group.
  const auto per_channel = [&](const Tensor& parameter) {
    if (call.opset() >= 21 || x.rank() < 2 || parameter.shape() != Shape{groups}) return parameter;
    const Shape grouped = {groups, floor_div(x.shape()[1], groups)};
    return ops::reshape(ops::expand(ops::unsqueeze(parameter, {1}), grouped), {-1});
  };
  return ops::group_norm(x, per_channel(call.input(1)), per_channel(call.input(2)), groups,
                         epsilon_of(call));
}

Results layer_norm(Call& call) {
  const DType statistics = element_type(call.integer("stash_type", 1));
  const ops::LayerNorm norm = ops::layer_norm(call.input(0), call.input(1), call.optional_input(2),
                                              call.integer("axis", -1), epsilon_of(call));
  return std::vector{norm.result, ops::cast(norm.mean, statistics),
                     ops::cast(norm.inverse_deviation, statistics)};
}

Tensor rms_norm(Call& call) {
  call.ignore("stash_type");
  return ops::rms_norm(call.input(0), call.input(1), call.integer("axis", -1), epsilon_of(call));
}

Tensor lp_norm(Call& call) {
  return ops::lp_norm(call.input(0), call.integer("axis", -1), call.integer("p", 2));
}

Tensor lrn(Call& call) {
  return ops::lrn(call.input(0), call.integer("size"), call.real("alpha", 1e-4),
                  call.real("beta", 0.75), call.real("bias", 1));
}

Tensor mean_variance_norm(Call& call) {
  const Tensor x = call.input(0);
  const ops::Axes axes = call.integers("axes", ops::Axes{0, 2, 3});
  return ops::mean_variance_norm(x, axes.empty() ? ops::axis_range(0, x.rank()) : axes,
                                 call.real("epsilon", 1e-9));
}

/// From the first models of ONNX's zoo.
Tensor scale_image(Call& call) {
  const Tensor x = call.input(0);
  const std::vector<double> bias = call.reals("bias");
  const double scale = call.real("scale", 1);
  return ops::add_channel_bias(
      ops::map_floats("scaled", x, [&](const Expr& v) { return v * scale; }),
      constant_tensor("bias", Array::of_reals(x.type(), {std::ssize(bias)}, bias)));
}

Tensor global_lp_pool(Call& call) {
  return ops::global_lp_pool(call.input(0), call.integer("p", 2));
}

}  // namespace

Tensor convert_conv(Call& call) {
  return ops::conv(call.input(0), weights_of(call, 1), call.optional_input(2), window_of(call),
                   call.integer("group", 1));
}

Tensor convert_gemm(Call& call) {
  if (call.opset() < 29 && !call.is_in_kernel_file()) {
    ops::expect_rank(call.input(0), 2, "the first factor");
  }
  return ops::gemm(
      call.input(0), call.input(1), call.optional_input(2),
      {call.real("alpha", 1), call.real("beta", 1), call.flag("transA"), call.flag("transB")});
}

Converters layer_converters() {
  return {
      {"AveragePool", average_pool},
      {"BatchNormalization", batch_norm},
      {"Col2Im", columns_to_image},
      {"Conv", convert_conv},
      {"ConvTranspose", conv_transpose},
      {"DeformConv", deform_conv},
      {"Einsum", einsum},
      {"Gemm", convert_gemm},
      {"GlobalAveragePool", [](Call& call) { return ops::global_average_pool(call.input(0)); }},
      {"GlobalLpPool", global_lp_pool},
      {"GlobalMaxPool", [](Call& call) { return ops::global_max_pool(call.input(0)); }},
      {"GroupNormalization", group_norm},
      {"GroupedMatMul", grouped_matmul},
      {"ImageScaler", scale_image},
      {"InstanceNormalization", instance_norm},
      {"LRN", lrn},
      {"LayerNormalization", layer_norm},
      {"LpNormalization", lp_norm},
      {"LpPool", lp_pool},
      {"MatMul", [](Call& call) { return ops::matmul(call.input(0), call.input(1)); }},
      {"MaxPool", max_pool},
      {"MaxUnpool", max_unpool},
      {"MeanVarianceNormalization", mean_variance_norm},
      {"RMSNormalization", rms_norm},
  };
}

}  // namespace tilewright::onnx
