// Convolution, matrix products, pooling and normalisation.
#include "frontends/onnx/converters.h"
#include "ir/error.h"
#include "te/ops/ops.h"

namespace tilewright::onnx {
namespace {

ops::Window window_of(Call& call) {
  const std::vector<int64_t> none;
  ops::Window window{call.integers("strides", none), call.integers("pads", none),
                     call.integers("dilations", none)};
  const std::string mode = call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (mode == "SAME_UPPER") window.auto_pad = ops::AutoPad::SameUpper;
  if (mode == "SAME_LOWER") window.auto_pad = ops::AutoPad::SameLower;
  if (mode == "VALID" && window.pads != std::vector<int64_t>(window.pads.size())) {
    refuse("the pads {} contradict auto_pad; give only one of the two",
           ops::list_text(window.pads));
  }
  return window;
}

ops::Window pool_window_of(Call& call) {
  ops::Window window = window_of(call);
  window.ceil_mode = call.flag("ceil_mode");
  return window;
}

Shape kernel_of(Call& call) {
  const std::vector<int64_t> sizes = call.integers("kernel_shape");
  return {sizes.begin(), sizes.end()};
}

double epsilon_of(Call& call) { return call.real("epsilon", ops::kDefaultEpsilon); }

Tensor conv(Call& call) {
  Tensor weights = call.input(1);
  if (call.has_attribute("kernel_shape") && weights.rank() >= 2) {
    Shape shape = kernel_of(call);
    shape.insert(shape.begin(), weights.shape().begin(), weights.shape().begin() + 2);
    weights = ops::conform(weights, shape, "the weights, given kernel_shape,");
  }
  return ops::conv(call.input(0), weights, call.optional_input(2), window_of(call),
                   call.integer("group", 1));
}

Tensor gemm(Call& call) {
  return ops::gemm(
      call.input(0), call.input(1), call.optional_input(2),
      {call.real("alpha", 1), call.real("beta", 1), call.flag("transA"), call.flag("transB")});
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

Tensor batch_norm(Call& call) {
  call.ignore("momentum");
  if (call.flag("training_mode")) {
    refuse("training mode is not supported; export the model in evaluation mode");
  }
  if (!call.flag("spatial", true)) {
    refuse("spatial = 0 is not supported; export the model with opset 9 or later");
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
  return ops::mean_variance_norm(call.input(0), call.integers("axes", ops::Axes{0, 2, 3}));
}

Tensor global_lp_pool(Call& call) {
  return ops::global_lp_pool(call.input(0), call.integer("p", 2));
}

}  // namespace

Converters layer_converters() {
  return {
      {"AveragePool", average_pool},
      {"BatchNormalization", batch_norm},
      {"Conv", conv},
      {"Gemm", gemm},
      {"GlobalAveragePool", [](Call& call) { return ops::global_average_pool(call.input(0)); }},
      {"GlobalLpPool", global_lp_pool},
      {"GlobalMaxPool", [](Call& call) { return ops::global_max_pool(call.input(0)); }},
      {"GroupNormalization", group_norm},
      {"InstanceNormalization", instance_norm},
      {"LRN", lrn},
      {"LayerNormalization", layer_norm},
      {"LpNormalization", lp_norm},
      {"LpPool", lp_pool},
      {"MatMul", [](Call& call) { return ops::matmul(call.input(0), call.input(1)); }},
      {"MaxPool", max_pool},
      {"MeanVarianceNormalization", mean_variance_norm},
      {"RMSNormalization", rms_norm},
  };
}

}  // namespace tilewright::onnx
