// The TensorFlow operators that can be imported. A converter translates attributes, data formats
// and TensorFlow's conventions onto te/ops.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "frontends/tensorflow/call.h"

namespace tilewright::tensorflow {

/// The results of a node, in order.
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
Converters list_converters();
Converters pick_converters();
Converters quantized_converters();
Converters random_converters();
Converters reduction_converters();
Converters shape_converters();
Converters window_converters();

}  // namespace tilewright::tensorflow
