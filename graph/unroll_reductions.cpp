#include "graph/unroll_reductions.h"

#include <algorithm>

#include "graph/stage_editor.h"
#include "ir/extents.h"
#include "ir/prove.h"
#include "te/contraction.h"

namespace tilewright {
namespace {

constexpr int64_t kMostTerms = 49;
constexpr int64_t kMostOperations = 320;
constexpr int64_t kMostChannels = 4;
constexpr int64_t kShortestRow = 16;

/// Whether vectors along the rows of the result would serve: each read moves with all the long axes
/// or with none, and a window slides along the rows.
bool is_stencil(const Stage& stage, const StageEditor& editor) {
  std::vector<Var> axes = stage.axes();
  std::erase_if(axes, [](const Var& axis) { return prove_at_most(axis.extent(), kMostChannels); });
  if (axes.empty() || estimate(axes.back().extent()) < kShortestRow || !stage.layout.is_plain())
    return false;
  const Contraction found = analyze_contraction(stage);
  bool slides_along_rows = false;
  for (const Load& read : stage.reads()) {
    const auto moves = [&](const Var& axis) { return uses(read, axis); };
    if (!editor.stage(read.buffer).layout.is_plain() ||
        (std::ranges::any_of(axes, moves) && !std::ranges::all_of(axes, moves)))
      return false;
    for (const Index& index : read.indices) {
      slides_along_rows |= uses(index, axes.back()) &&
                           std::ranges::any_of(stage.reduced_axes(),
                                               [&](const Var& tap) { return uses(index, tap); });
    }
  }
  const bool has_channels_last = axes.size() > 2 && !slides_along_rows;
  return !found.dot &&
         (found.slides ? !has_channels_last : point_count(stage.reduced_axes()) <= kMostChannels);
}

/// Integer weights of 0 drop their terms.
Expr with_literal_weights(const Expr& value, const StageEditor& editor) {
  return Rewriter([&](const Expr& part) -> Expr {
    const auto* factors = is_integer(part.type()) ? part.operands_of(Op::Mul) : nullptr;
    if (factors != nullptr && (factors->front().is(0) || factors->back().is(0)))
      return constant(part.type(), 0);
    const auto* read = part.as<Load>();
    const Constant* weights = read != nullptr ? editor.constant(read->buffer) : nullptr;
    if (weights == nullptr) return part;
    const Index position = ravel(read->indices, read->buffer.shape());
    const bool is_known =
        position.is_constant() && position.value() >= 0 && position.value() < weights->data.size();
    return is_known ? weights->data.at(position.value()) : part;
  })(value);
}

}  // namespace

std::optional<Expr> unrolled_value(const Stage& stage, int64_t most_terms) {
  const auto* reduce = stage.as<Reduce>();
  if (reduce == nullptr || reduce->values.size() != 1) return std::nullopt;
  const Shape extents = extents_of(reduce->reduced);
  const Index terms = element_count(extents);
  if (!terms.is_constant() || terms.value() < 1 || terms.value() > most_terms ||
      terms.value() * operation_count(stage) > kMostOperations)
    return std::nullopt;
  std::optional<Expr> total;
  for (int64_t term = 0; term < terms.value(); ++term) {
    const Expr next =
        substitute(reduce->values[0], bind_vars(reduce->reduced, unravel(term, extents)));
    total = total ? reduce->reducer.combine({*total}, {next})[0] : next;
  }
  return total;
}

void unroll_reductions(Graph& graph, const PassOptions& options) {
  if (options.target.is_gpu()) return;
  StageEditor editor(graph, options);
  editor.replace([&](const Stage& stage) -> std::optional<Stage> {
    const std::string name = stage.name() + "_terms";
    if (stage.as<Reduce>() == nullptr || stage.role != Role::None ||
        !options.constraints.allow_new(name) || !is_stencil(stage, editor))
      return std::nullopt;
    const std::optional<Expr> value = unrolled_value(stage, kMostTerms);
    if (!value ||
        options.choose(
            {"short_reductions", {"unrolled", "looped"}, "looped", {&stage}, true, {name}}) !=
            "unrolled")
      return std::nullopt;
    Stage copy = stage;
    copy.definition =
        Map{stage.axes(), editor.add_map(name, stage.axes(), with_literal_weights(*value, editor))};
    return copy;
  });
}

}  // namespace tilewright
