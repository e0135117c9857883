// A square convolution that is padded to keep the image's size, strides aside.
#pragma once

#include <cstdint>
#include <string>

#include "ir/error.h"

namespace tilewright {

struct Layer {
  int64_t channels;
  int64_t filters;
  int64_t size;
  int64_t kernel;
  int64_t stride;

  [[nodiscard]] int64_t pad() const { return kernel / 2; }
  [[nodiscard]] int64_t output_size() const { return size / stride; }

  /// The operations for one image.
  [[nodiscard]] double operations() const {
    return 2.0 * static_cast<double>(output_size() * output_size() * filters * channels * kernel *
                                     kernel);
  }

  [[nodiscard]] std::string name() const {
    return fmt::format("{0}x{0}_{1}to{2}_at{3}{4}", kernel, channels, filters, size,
                       stride > 1 ? "_stride2" : "");
  }
};

}  // namespace tilewright
