// The operators' inputs, by position and by name. ONNX nodes, kernel files and Python all go by
// this one table. Attributes are not listed, because a converter names those that it reads.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tilewright {

struct Signature {
  struct Input {
    Input(const char* onnx_name, bool is_own = false) : name(onnx_name), has_own_type(is_own) {}

    /// As the newest opset spells it.
    std::string name;
    /// Whether its type is independent of the data's, as that of positions, sizes or a mask is. A
    /// literal for any other input takes the type of the data.
    bool has_own_type;
  };

  std::vector<Input> inputs;

  /// Capitals make no difference, so `k` finds "K".
  [[nodiscard]] std::optional<size_t> position_of(std::string_view name) const;
  /// "'K'", or "input 3" where the table has no name.
  [[nodiscard]] std::string describe(size_t position) const;
  [[nodiscard]] bool has_own_type(size_t position) const {
    return position < inputs.size() && inputs[position].has_own_type;
  }
};

/// `type` is ONNX's name for the operator. One whose inputs are all alike, as those of Relu, Add
/// and Concat are, has no named inputs.
const Signature& signature_of(const std::string& type);

}  // namespace tilewright
