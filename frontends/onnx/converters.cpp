#include "frontends/onnx/converters.h"

namespace tilewright::onnx {

const std::vector<Family>& converter_families() {
  static const std::vector<Family> families = {
      {"Convolution, products, pooling and normalisation", layer_converters()},
      {"Attention and streaming", attention_converters()},
      {"Element by element", elementwise_converters()},
      {"Reductions, softmax and losses", reduction_converters()},
      {"Moving elements", shape_converters()},
      {"Scattering and selecting", indexing_converters()},
      {"Resampling", resampling_converters()},
      {"In order along an axis", sequential_converters()},
      {"Quantised", quantized_converters()},
      {"Quantised, from ONNX Runtime", microsoft_quantized_converters()},
      {"Fused, from ONNX Runtime", microsoft_fused_converters()},
      {"Attention, from ONNX Runtime", microsoft_attention_converters()},
      {"Random numbers", random_converters()},
      {"Signals", signal_converters()},
      {"Constants and sizes", constant_converters()},
  };
  return families;
}

const Converters& all_converters() {
  static const Converters table = [] {
    Converters all;
    for (const Family& family : converter_families()) {
      all.insert(family.converters.begin(), family.converters.end());
    }
    return all;
  }();
  return table;
}

}  // namespace tilewright::onnx
