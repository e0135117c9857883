// The attributes that convolutions and pools share.
#pragma once

#include "frontends/onnx/call.h"
#include "te/ops/window.h"

namespace tilewright::onnx {

ops::Window window_of(Call& call);
/// The same with a pool's ceil_mode.
ops::Window pool_window_of(Call& call);
Shape kernel_of(Call& call);
/// The input at `position`, checked against kernel_shape if the node has one.
Tensor weights_of(Call& call, size_t position);

}  // namespace tilewright::onnx
