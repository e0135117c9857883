#include "codegen/library/compiled_model.h"

namespace tilewright {

std::vector<Var> CompiledModel::symbols() const {
  std::vector<Var> found;
  for (const Buffer& input : inputs) {
    for (const Index& extent : input.shape()) {
      if (const std::optional<Var> symbol = extent.as_var()) add_once(found, *symbol);
    }
  }
  return found;
}

}  // namespace tilewright
