#include "graph/narrow/sink_dequantization.h"

#include <algorithm>

#include "graph/stage_editor.h"
#include "te/contraction.h"
#include "te/quantization.h"

namespace tilewright {
namespace {

/// Each stage of a chain that moves constants adds to the indices that its readers inline.
constexpr int kDeepestInlined = 16;

/// Whether `tensor` is a map that `fold_constants` has left, so that its operand stays narrow.
bool widens_constants(const StageEditor& editor, const Buffer& tensor) {
  const std::vector<Buffer> operands = editor.stage(tensor).operands();
  return byte_size(tensor.type()) > 1 &&
         std::ranges::all_of(
             operands, [&](const Buffer& each) { return editor.constant(each) != nullptr; }) &&
         std::ranges::any_of(operands, [](const Buffer& each) { return is_byte(each.type()); });
}

}  // namespace

void sink_dequantization(Graph& graph, const PassOptions& options) {
  StageEditor editor(graph, options);
  std::unordered_map<Buffer, int> depths;
  editor.replace([&](const Stage& stage) -> std::optional<Stage> {
    if (!stage.is_piecewise()) return std::nullopt;
    std::optional<Stage> result;
    for (const Buffer& operand : stage.operands()) {
      const Map* map = editor.map(operand);
      if (map == nullptr || editor.is_named(operand) || depths[operand] == kDeepestInlined)
        continue;
      const std::optional<Dequantization> form = as_dequantization(map->value);
      const bool is_scaled = form && form->level.as<Load>() != nullptr && !form->scale.is(1);
      if (!widens_constants(editor, operand) && (!is_scaled || is_contraction(stage))) continue;
      result = result.value_or(stage).with_inlined(editor.stage(operand));
      depths[stage.tensor] = std::max(depths[stage.tensor], depths[operand] + 1);
      editor.absorb(operand);
    }
    return result;
  });
}

}  // namespace tilewright
