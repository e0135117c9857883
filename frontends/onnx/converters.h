// The ONNX operators that can be imported. A converter only translates attributes and opset
// differences; what an operator computes is defined in te/ops.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "frontends/onnx/call.h"

namespace tilewright::onnx {

/// The outputs of a node, in order. Those that the node does not list are dropped.
struct Results {
  Results(Tensor only) : tensors{std::move(only)} {}
  Results(std::vector<Tensor> all) : tensors(std::move(all)) {}

  std::vector<Tensor> tensors;
};

using Converter = std::function<Results(Call&)>;
/// By operator type.
using Converters = std::map<std::string, Converter>;

const Converters& all_converters();

/// The families, each in a file of its own.
Converters constant_converters();
Converters elementwise_converters();
Converters layer_converters();
Converters reduction_converters();
Converters sequential_converters();
Converters shape_converters();

}  // namespace tilewright::onnx
