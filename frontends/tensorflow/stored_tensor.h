// Element types and constants as a TensorFlow file stores them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "te/tensor.h"

namespace tilewright::tensorflow {

struct StoredType {
  /// TensorFlow's name: "DT_FLOAT".
  std::string name;
  /// Our own type, if this one is supported.
  std::optional<DType> known;

  /// Refuses a type that is not supported.
  [[nodiscard]] DType get() const;
};

struct StoredTensor {
  StoredType type;
  std::vector<int64_t> dims;
  /// The elements, little-endian.
  std::string bytes;
  /// A list may stop early. Its last element, or else zero, then fills the rest.
  bool is_list = false;
};

/// A constant, or a computed stage if it is a large tensor that a short list fills.
Tensor decode(const std::string& name, const StoredTensor& stored);

}  // namespace tilewright::tensorflow
