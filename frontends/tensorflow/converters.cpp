#include "frontends/tensorflow/converters.h"

namespace tilewright::tensorflow {

const Converters& all_converters() {
  static const Converters all = [] {
    Converters merged;
    for (const auto family :
         {constant_converters, elementwise_converters, layer_converters, list_converters,
          pick_converters, quantized_converters, random_converters, reduction_converters,
          shape_converters, window_converters}) {
      merged.merge(family());
    }
    return merged;
  }();
  return all;
}

}  // namespace tilewright::tensorflow
