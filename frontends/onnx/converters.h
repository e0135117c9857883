// The ONNX operators that can be imported. A converter only translates attributes and opset
// differences; what an operator computes is defined in te/ops.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <utility>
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

struct Family {
  /// As docs/operators.md has it.
  std::string title;
  Converters converters;
};

const std::vector<Family>& converter_families();

/// The families, each in a file of its own.
Converters attention_converters();
Converters constant_converters();
Converters elementwise_converters();
Converters indexing_converters();
Converters layer_converters();
Converters microsoft_attention_converters();
Converters microsoft_fused_converters();
Converters microsoft_quantized_converters();
Converters quantized_converters();
Converters random_converters();
Converters reduction_converters();
Converters resampling_converters();
Converters sequential_converters();
Converters shape_converters();
Converters signal_converters();

/// Conv and Gemm, which ONNX Runtime's fused operators extend.
Tensor convert_conv(Call& call);
Tensor convert_gemm(Call& call);
/// ONNX Runtime's GroupQueryAttention, which has a file of its own.
Results grouped_query_attention(Call& call);
/// ONNX Runtime's DynamicQuantizeLSTM, which is written beside the other recurrent layers.
Results quantized_lstm(Call& call);

/// What a string attribute stands for. The first of `meanings` is the default.
template <typename Meaning>
Meaning chosen(Call& call, const std::string& name,
               const std::vector<std::pair<std::string, Meaning>>& meanings) {
  const auto spelling = [](const auto& entry) { return entry.first; };
  const std::string given = call.choice(name, map_each(meanings, spelling));
  return std::ranges::find(meanings, given, spelling)->second;
}

}  // namespace tilewright::onnx
