#include "graph/narrow/factor_scales.h"

#include <numeric>

#include "graph/narrow/level_tracer.h"
#include "graph/narrow/outline_weights.h"
#include "ir/extents.h"
#include "ir/support.h"
#include "te/contraction.h"

namespace tilewright {
namespace {

using Factors = std::vector<Dequantization>;

/// A shorter block would spend more on its scales than it saves.
constexpr int64_t kShortestBlock = 16;

/// The largest distance of a level from the zero point.
double reach_of(const Dequantization& form) {
  const DType type = form.level.type();
  const auto* zero = form.zero.as<Literal>();
  if (zero == nullptr) return kByteValues - 1;
  return std::max(zero->value.real() - Scalar::lowest(type).real(),
                  Scalar::highest(type).real() - zero->value.real());
}

/// The greatest common divisor of the constants by which the parameters divide `axis`.
int64_t block_along(const Var& axis, const Factors& factors) {
  int64_t block = 0;
  for (const Dequantization& form : factors) {
    for (const Expr& parameter : {form.zero, form.scale}) {
      for (const Load& read : loads_in(parameter)) {
        for (const Index& index : read.indices) {
          for (const Term& term : index.terms()) {
            const auto* call = std::get_if<atoms::Binary>(&term.atom->kind);
            if (call != nullptr && uses(call->a, axis) && call->b.is_constant())
              block = std::gcd(block, call->b.value());
          }
        }
      }
    }
  }
  return block;
}

bool vary_along(const Factors& factors, const std::vector<Var>& axes) {
  return std::ranges::any_of(factors, [&](const Dequantization& form) {
    return !used_axes(form.zero, axes).empty() || !used_axes(form.scale, axes).empty();
  });
}

/// Gives `sum` a last axis that counts the blocks, and returns it, if the scales have any.
std::optional<Var> split_into_blocks(Reduce& sum, Factors& factors) {
  if (sum.reduced.size() != 1) return std::nullopt;
  const Var whole = sum.reduced.front();
  const int64_t length = block_along(whole, factors);
  if (length < kShortestBlock || length >= estimate(whole.extent()) ||
      floor_mod(whole.extent(), length) != 0)
    return std::nullopt;
  Var block("block", floor_div(whole.extent(), length));
  const Var inside(whole.name(), length);
  const Substitution in_blocks{{whole, (Index(block) * length) + inside}};
  for (Dequantization& form : factors) form = substituted(form, in_blocks);
  sum.values = {substitute(sum.values.front(), in_blocks)};
  sum.axes.push_back(block);
  sum.reduced = {inside};
  return block;
}

class ScaleFactorer {
 public:
  ScaleFactorer(StageEditor& editor, const PassOptions& options)
      : editor_(editor), options_(options), tracer_(editor) {}

  std::optional<Stage> rewrite(const Stage& stage) {
    const auto* reduce = stage.as<Reduce>();
    const DType type = stage.tensor.type();
    if (reduce == nullptr || (type != DType::F32 && type != DType::I32) ||
        !fold_alike(reduce->reducer, sum_reducer(type)))
      return std::nullopt;
    if (!options_.constraints.allow_new(stage.name() + "_sum")) return std::nullopt;
    const Contraction sum = analyze_contraction(stage);
    if (sum.multiplies_operands()) return rewrite_product(stage, sum);
    // A plain sum, as in an average pool.
    const Expr& term = reduce->values.front();
    const std::optional<Dequantization> form =
        type == DType::F32 && term.as<Load>() != nullptr ? tracer_.trace(term) : std::nullopt;
    return form ? without_scales(stage, {*form}, DType::I32) : std::nullopt;
  }

 private:
  std::optional<Stage> rewrite_product(const Stage& stage, const Contraction& sum) {
    const std::array forms{tracer_.trace(sum.factors[0]), tracer_.trace(sum.factors[1])};
    if (forms[0] && forms[1] &&
        (sum.accumulator == DType::I32 || suits_integers(stage, {*forms[0], *forms[1]}))) {
      if (std::optional<Stage> result = without_scales(stage, {*forms[0], *forms[1]}, DType::I32))
        return result;
    }
    for (size_t side = 0; side < forms.size() && sum.accumulator == DType::F32; ++side) {
      if (!forms[side] || forms[side]->scale.is(1) || !tracer_.is_constant(*forms[side])) continue;
      // Weights that are widened once for many rows may as well be scaled then.
      const bool has_blocks = vary_along({*forms[side]}, stage.reduced_axes());
      if (has_blocks && (options_.target.is_gpu() || has_many_rows(stage, sum.factors[side])))
        break;
      Stage others = stage;
      std::get<Reduce>(others.definition).values = {sum.factors[1 - side]};
      return without_scales(others, {*forms[side]}, DType::F32);
    }
    return std::nullopt;
  }

  /// Tensor cores take a sum whole, so scales that change along it would need a result for each
  /// block.
  [[nodiscard]] bool suits_integers(const Stage& stage, const Factors& factors) const {
    const Target& target = options_.target;
    if (!target.is_gpu()) return !target.dots.empty();
    return std::ranges::count(target.instructions, DType::I32, &Instruction::accumulator) > 0 &&
           !vary_along(factors, stage.reduced_axes());
  }

  static bool fits_i32(const Reduce& sum, const Factors& factors) {
    auto largest = static_cast<double>(element_count(extents_of(sum.reduced)).bounds().high);
    for (const Dequantization& form : factors) largest *= reach_of(form);
    return largest <= INT32_MAX;
  }

  /// Sums the product of the `factors` in `type`, and then scales that. A sum of floats keeps the
  /// stage's own value as one more factor.
  std::optional<Stage> without_scales(Stage stage, Factors factors, DType type) {
    const DType result = stage.tensor.type();
    Reduce levels = *stage.as<Reduce>();
    const bool is_product = is_float(type) || factors.size() > 1;
    const std::optional<Var> block =
        is_float(result) && is_product ? split_into_blocks(levels, factors) : std::nullopt;
    if (vary_along(factors, levels.reduced) || (type != result && !fits_i32(levels, factors)))
      return std::nullopt;

    Expr term = is_float(type) ? levels.values.front() : constant(type, 1);
    Expr scale = constant(result, 1);
    for (const Dequantization& form : factors) {
      term = term * Dequantization{form.level, form.zero, constant(type, 1)}.value();
      scale = scale * form.scale;
    }
    if (term == stage.values().front()) return std::nullopt;
    levels.reducer = sum_reducer(type);
    levels.values = {term};
    const Buffer totals =
        editor_.add({.tensor = Buffer(stage.name() + "_sum", type, extents_of(levels.axes)),
                     .definition = levels,
                     .role = block ? Role::BlockSums : Role::None});

    const Expr value = cast(result, load(totals, as_indices(levels.axes))) * scale;
    const std::vector<Var> axes = stage.axes();
    stage.definition = Map{axes, value};
    if (block) stage.definition = Reduce{axes, {*block}, sum_reducer(result), {value}};
    return stage;
  }

  StageEditor& editor_;
  const PassOptions& options_;
  LevelTracer tracer_;
};

}  // namespace

void factor_scales(Graph& graph, const PassOptions& options) {
  StageEditor editor(graph, options);
  ScaleFactorer factorer(editor, options);
  editor.replace([&](const Stage& stage) { return factorer.rewrite(stage); });
}

}  // namespace tilewright
