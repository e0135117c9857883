// From tensors that a C++ program defined to the same kind of model that a file gives.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "frontends/model.h"
#include "te/tensor.h"

namespace tilewright {

struct DefinedModel : Model {
  /// Each tensor's name in schedules, which is its own unless an older tensor has that too.
  std::unordered_map<Buffer, std::string> stage_names;

  /// Refuses a tensor that is not part of the model.
  [[nodiscard]] const std::string& stage_name(const Tensor& tensor) const;
};

DefinedModel define_model(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs);

}  // namespace tilewright
