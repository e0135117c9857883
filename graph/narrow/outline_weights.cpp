#include "graph/narrow/outline_weights.h"

#include <algorithm>

#include "graph/stage_editor.h"
#include "ir/extents.h"
#include "ir/support.h"
#include "te/contraction.h"

namespace tilewright {
namespace {

/// Several register tiles have this many rows together.
constexpr int64_t kManyRows = 48;

std::vector<Var> all_axes(const Stage& stage) {
  std::vector<Var> axes = stage.axes();
  append(axes, stage.reduced_axes());
  return axes;
}

/// Whether `operand` computes on constants alone, and more than one cheap shuffle.
bool widens_weights(const StageEditor& editor, const Expr& operand) {
  const auto* shuffled = operand.operands_of(Op::WidenBytes);
  if ((shuffled != nullptr ? shuffled->front() : operand).as<Load>() != nullptr) return false;
  const std::vector<Load> reads = loads_in(operand);
  return !reads.empty() && std::ranges::all_of(reads, [&](const Load& read) {
    return editor.constant(read.buffer) != nullptr;
  });
}

std::optional<Stage> outlined(StageEditor& editor, const Stage& stage, const PassOptions& options) {
  const Contraction sum = analyze_contraction(stage);
  if (!sum.has_reuse || (!sum.sums_float_products() && !sum.dot)) return std::nullopt;
  Operation term = *stage.values().front().as<Operation>();
  const auto weights = std::ranges::find_if(
      term.operands, [&](const Expr& each) { return widens_weights(editor, each); });
  if (weights == term.operands.end()) return std::nullopt;

  const std::string name = stage.name() + "_weights";
  if (!has_many_rows(stage, *weights) || !options.constraints.allow_new(name)) return std::nullopt;
  const Knob knob{"widening", {"panels", "registers"}, "registers", {&stage}, /*suits_all=*/true};
  if (options.constraints.stages.empty() && options.choose(knob) == knob.off) return std::nullopt;

  *weights = editor.add_map(name, used_axes(*weights, all_axes(stage)), *weights, Role::Operand);
  Stage result = stage;
  std::get<Reduce>(result.definition).values = {operate(term.op, term.operands)};
  return result;
}

}  // namespace

bool has_many_rows(const Stage& stage, const Expr& weights) {
  const std::vector<Var> axes = all_axes(stage);
  return stage.sizes().empty() &&
         point_count(axes) >= kManyRows * point_count(used_axes(weights, axes));
}

void outline_weights(Graph& graph, const PassOptions& options) {
  if (options.target.is_gpu()) return;
  StageEditor editor(graph, options);
  editor.replace([&](const Stage& stage) { return outlined(editor, stage, options); });
}

}  // namespace tilewright
