#include "frontends/onnx/converters.h"

namespace tilewright::onnx {

const Converters& all_converters() {
  static const Converters table = [] {
    Converters all = constant_converters();
    all.merge(elementwise_converters());
    all.merge(layer_converters());
    all.merge(reduction_converters());
    all.merge(sequential_converters());
    all.merge(shape_converters());
    return all;
  }();
  return table;
}

}  // namespace tilewright::onnx
