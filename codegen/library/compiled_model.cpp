#include "codegen/library/compiled_model.h"

#include <algorithm>

#include "ir/error.h"
#include "te/stage.h"

namespace tilewright {

std::vector<Var> CompiledModel::symbols() const {
  std::vector<Var> found;
  for (const Buffer& input : inputs) {
    for (const Index& extent : input.shape()) {
      const std::optional<Var> symbol = extent.as_var();
      if (symbol && symbol->source() == nullptr) add_once(found, *symbol);
    }
  }
  return found;
}

size_t CompiledModel::phase_of(const std::vector<Index>& sizes) const {
  std::vector<Var> awaited = data_dependent_sizes(sizes);
  size_t phase = 0;
  for (auto call = calls.begin(); !awaited.empty(); ++call) {
    ensure(call != calls.end(), "a call decides each size that data decides");
    if (!call->defines_size) continue;
    std::erase(awaited, *call->defines_size);
    ++phase;
  }
  return phase;
}

bool CompiledModel::has_typed_entry() const {
  return std::ranges::all_of(
      outputs, [](const Buffer& output) { return data_dependent_sizes(output.shape()).empty(); });
}

}  // namespace tilewright
