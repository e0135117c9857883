#include "frontends/onnx/window_attributes.h"

#include "ir/error.h"

namespace tilewright::onnx {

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

Tensor weights_of(Call& call, size_t position) {
  Tensor weights = call.input(position);
  if (!call.has_attribute("kernel_shape") || weights.rank() < 2) return weights;
  Shape shape = kernel_of(call);
  shape.insert(shape.begin(), weights.shape().begin(), weights.shape().begin() + 2);
  return ops::conform(weights, shape, "the weights, given kernel_shape,");
}

}  // namespace tilewright::onnx
