#include "graph/narrow/hoist_rounding.h"

#include <cmath>

#include "graph/stage_editor.h"
#include "ir/support.h"
#include "te/quantization.h"
#include "te/tensor.h"

namespace tilewright {
namespace {

class Hoister {
 public:
  explicit Hoister(StageEditor& editor) : editor_(editor) {}

  std::optional<Stage> rewrite(const Stage& stage) {
    const auto* map = stage.as<Map>();
    const std::optional<Rounding> rounding =
        map != nullptr ? as_rounding(map->value) : std::nullopt;
    const auto* quotient = rounding ? rounding->steps.operands_of(Op::Div) : nullptr;
    if (quotient == nullptr || !is_positive(quotient->back()) ||
        rounding->zero.as<Literal>() == nullptr)
      return std::nullopt;
    const auto* read = quotient->front().as<Load>();
    if (read == nullptr || is_dequantized(read->buffer) || !picks_levels(read->buffer))
      return std::nullopt;

    round_ = [scale = quotient->back(), zero = rounding->zero](const Expr& x) {
      return Rounding{x / scale, zero}.value();
    };
    rounded_.clear();
    Stage result = stage;
    result.definition = Map{map->axes, rounded(quotient->front())};
    return result;
  }

 private:
  [[nodiscard]] bool is_dequantized(const Buffer& tensor) const {
    const Map* map = editor_.map(tensor);
    const std::optional<Dequantization> form =
        map != nullptr ? as_dequantization(map->value) : std::nullopt;
    return form && is_positive(form->scale);
  }

  /// Whether each element is a literal, or an element of a dequantised tensor.
  bool picks_levels(const Buffer& tensor) {
    if (const auto found = picks_.find(tensor); found != picks_.end()) return found->second;
    const Stage& stage = editor_.stage(tensor);
    const auto* reduce = stage.as<Reduce>();
    const bool is_extremum =
        reduce != nullptr && (fold_alike(reduce->reducer, max_reducer(DType::F32)) ||
                              fold_alike(reduce->reducer, min_reducer(DType::F32)));
    const bool picks = (is_extremum || stage.as<Map>() != nullptr) && !editor_.is_named(tensor) &&
                       picks_levels(stage.values().front());
    return picks_[tensor] = picks || is_dequantized(tensor);
  }

  bool picks_levels(const Expr& value) {
    if (const auto* literal = value.as<Literal>()) return !std::isnan(literal->value.real());
    if (const auto* read = value.as<Load>()) return picks_levels(read->buffer);
    const auto* sides = value.operands_of(Op::Select);
    return sides != nullptr && picks_levels((*sides)[1]) && picks_levels((*sides)[2]);
  }

  Expr rounded(const Expr& value) {
    if (const auto* read = value.as<Load>()) return load(rounded(read->buffer), read->indices);
    const auto* sides = value.operands_of(Op::Select);
    if (sides == nullptr) return round_(value);
    const Expr first = rounded((*sides)[1]);
    return select(sides->front(), first, rounded((*sides)[2]));
  }

  Buffer rounded(const Buffer& tensor) {
    if (const auto found = rounded_.find(tensor); found != rounded_.end()) return found->second;
    const Stage stage = editor_.stage(tensor);
    const Expr value = is_dequantized(tensor) ? round_(load(tensor, as_indices(stage.axes())))
                                              : rounded(stage.values().front());
    Stage copy{Buffer(tensor.name() + "_rounded", value.type(), tensor.shape()),
               Map{stage.axes(), value}};
    if (const auto* reduce = stage.as<Reduce>()) {
      const bool is_max = fold_alike(reduce->reducer, max_reducer(DType::F32));
      copy.definition = Reduce{reduce->axes,
                               reduce->reduced,
                               (is_max ? max_reducer : min_reducer)(value.type()),
                               {value}};
    }
    editor_.absorb(tensor);
    return rounded_.emplace(tensor, editor_.add(std::move(copy))).first->second;
  }

  StageEditor& editor_;
  std::unordered_map<Buffer, bool> picks_;
  // For the rounding at hand.
  std::function<Expr(const Expr&)> round_;
  std::unordered_map<Buffer, Buffer> rounded_;
};

}  // namespace

void hoist_rounding(Graph& graph, const PassOptions& options) {
  StageEditor editor(graph, options);
  Hoister hoister(editor);
  editor.replace([&](const Stage& stage) { return hoister.rewrite(stage); });
}

}  // namespace tilewright
