#include "codegen/library/compiled_model.h"

#include <algorithm>

namespace tilewright {

std::vector<Var> CompiledModel::symbols() const {
  std::vector<Var> found;
  for (const Buffer& input : inputs) {
    for (const Index& extent : input.shape()) {
      const std::optional<Var> symbol = extent.as_var();
      if (symbol && is_foreseeable(extent)) add_once(found, *symbol);
    }
  }
  return found;
}

bool CompiledModel::is_foreseeable(const Index& size) const {
  return std::ranges::none_of(vars_in(size), [&](const Var& symbol) {
    return symbol.source() != nullptr || contains(control.state_sizes, symbol);
  });
}

bool CompiledModel::has_typed_entry() const {
  return std::ranges::all_of(outputs, [&](const Buffer& output) {
    return std::ranges::all_of(output.shape(),
                               [&](const Index& size) { return is_foreseeable(size); });
  });
}

}  // namespace tilewright
