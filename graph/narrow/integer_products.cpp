#include "graph/narrow/integer_products.h"

#include <cmath>
#include <numeric>

#include "graph/narrow/stage_editor.h"
#include "graph/patterns.h"
#include "ir/extents.h"
#include "ir/support.h"
#include "te/contraction.h"
#include "te/quantization.h"

namespace tilewright {
namespace {

/// A shorter block would spend more on its scales than the integers save.
constexpr int64_t kShortestBlock = 16;

bool uses_any(const Expr& value, const std::vector<Var>& axes) {
  return !used_axes(value, axes).empty();
}

Dequantization substituted(const Dequantization& form, const Substitution& values) {
  Rewriter rewriter = substituter(values);
  return {rewriter(form.level), rewriter(form.zero), rewriter(form.scale)};
}

/// The largest distance of a level from the zero point.
double reach_of(const Dequantization& form) {
  const DType type = form.level.type();
  const auto* zero = form.zero.as<Literal>();
  if (zero == nullptr) return kByteValues - 1;
  return std::max(zero->value.real() - Scalar::lowest(type).real(),
                  Scalar::highest(type).real() - zero->value.real());
}

/// The greatest common divisor of the constants by which the parameters divide `axis`.
int64_t block_along(const Var& axis, const std::array<Dequantization, 2>& factors) {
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

class ProductRewriter {
 public:
  ProductRewriter(StageEditor& editor, const PassOptions& options)
      : editor_(editor), options_(options) {}

  std::optional<Stage> rewrite(const Stage& stage) {
    const Contraction sum = analyze_contraction(stage);
    if (sum.factors.empty()) return rewrite_plain_sum(stage);
    const bool is_real = sum.accumulator == DType::F32;
    if (!sum.multiplies_operands() || (is_real && options_.target.dots.empty()))
      return std::nullopt;
    if (!options_.constraints.allow_new(stage.name() + "_sum")) return std::nullopt;
    const std::optional<Dequantization> first = trace(sum.factors[0]);
    const std::optional<Dequantization> second = first ? trace(sum.factors[1]) : std::nullopt;
    if (!first || !second) return std::nullopt;

    std::array factors{*first, *second};
    Reduce levels = *stage.as<Reduce>();
    const std::optional<Var> block = is_real ? split_into_blocks(levels, factors) : std::nullopt;
    for (const Dequantization& form : factors) {
      if (uses_any(form.zero, levels.reduced) || uses_any(form.scale, levels.reduced))
        return std::nullopt;
    }
    const Index terms = element_count(extents_of(levels.reduced));
    const double largest =
        static_cast<double>(terms.bounds().high) * reach_of(*first) * reach_of(*second);
    if (is_real && largest > INT32_MAX) return std::nullopt;

    const auto centred = [](const Dequantization& form) {
      return Dequantization{form.level, form.zero, constant(DType::I32, 1)}.value();
    };
    levels.reducer = sum_reducer(DType::I32);
    levels.values = {centred(factors[0]) * centred(factors[1])};
    if (levels.values == stage.values()) return std::nullopt;
    const Buffer totals =
        editor_.add({.tensor = Buffer(stage.name() + "_sum", DType::I32, extents_of(levels.axes)),
                     .definition = levels,
                     .role = block ? Role::BlockSums : Role::None});

    const Expr value = cast(sum.accumulator, load(totals, as_indices(levels.axes))) *
                       (factors[0].scale * factors[1].scale);
    Stage result = stage;
    result.definition = Map{stage.axes(), value};
    if (block) result.definition = Reduce{stage.axes(), {*block}, sum_reducer(DType::F32), {value}};
    return result;
  }

 private:
  /// A sum of dequantised values, as in an average pool, takes the zero point off once.
  std::optional<Stage> rewrite_plain_sum(const Stage& stage) {
    const auto* reduce = stage.as<Reduce>();
    if (reduce == nullptr || !fold_alike(reduce->reducer, sum_reducer(DType::F32)) ||
        reduce->values[0].as<Load>() == nullptr)
      return std::nullopt;
    const Index terms = element_count(extents_of(reduce->reduced));
    if (terms.bounds().high > INT32_MAX / kByteValues ||
        !options_.constraints.allow_new(stage.name() + "_sum"))
      return std::nullopt;
    const std::optional<Dequantization> form = trace(reduce->values[0]);
    if (!form || uses_any(form->zero, reduce->reduced) || uses_any(form->scale, reduce->reduced))
      return std::nullopt;

    const Buffer totals =
        editor_.add({Buffer(stage.name() + "_sum", DType::I32, stage.tensor.shape()),
                     Reduce{reduce->axes,
                            reduce->reduced,
                            sum_reducer(DType::I32),
                            {cast(DType::I32, form->level)}}});
    const Expr total = load(totals, as_indices(reduce->axes)) -
                       (cast(DType::I32, form->zero) * cast(DType::I32, terms));
    return Stage{stage.tensor, Map{reduce->axes, cast(DType::F32, total) * form->scale},
                 stage.layout};
  }

  /// Gives `levels` a first axis that counts the blocks, and returns it, if its sum has any.
  static std::optional<Var> split_into_blocks(Reduce& levels,
                                              std::array<Dequantization, 2>& factors) {
    if (levels.reduced.size() != 1) return std::nullopt;
    const Var whole = levels.reduced.front();
    const int64_t length = block_along(whole, factors);
    if (length < kShortestBlock || floor_mod(whole.extent(), length) != 0) return std::nullopt;
    const Var block("block", floor_div(whole.extent(), length));
    const Var inside(whole.name(), length);
    for (Dequantization& form : factors)
      form = substituted(form, {{whole, (Index(block) * length) + inside}});
    levels.axes.insert(levels.axes.begin(), block);
    levels.reduced = {inside};
    return block;
  }

  /// `value` as a dequantisation whose level is a read.
  std::optional<Dequantization> trace(const Expr& value) {
    std::optional<Dequantization> form = unfold(value);
    return form && form->level.as<Load>() != nullptr ? form : std::nullopt;
  }

  std::optional<Dequantization> unfold(const Expr& value) {
    if (std::optional<Dequantization> form = as_dequantization(value)) {
      form->zero = as_literal_if_uniform(form->zero);
      return form;
    }
    if (const auto* read = value.as<Load>()) {
      const std::optional<Dequantization> form = unfold(read->buffer);
      if (!form) return std::nullopt;
      return substituted(*form, bind_vars(editor_.map(read->buffer)->axes, read->indices));
    }
    // Padding with zeros is padding with the zero point.
    const auto* sides = value.operands_of(Op::Select);
    std::optional<Dequantization> form =
        sides != nullptr && sides->back().is(0) ? unfold((*sides)[1]) : std::nullopt;
    if (!form) return std::nullopt;
    const Expr& is_inside = sides->front();
    const auto is_guarded = [&](const Expr& parameter) {
      const std::vector<Load> reads = loads_in(parameter);
      const auto is_indirect = [](const Load& read) {
        return std::ranges::any_of(read.indices, &Index::has_loads);
      };
      return uses_any(parameter, vars_in(is_inside)) || std::ranges::any_of(reads, is_indirect);
    };
    if (is_guarded(form->zero) || is_guarded(form->scale)) return std::nullopt;
    form->level = select(is_inside, form->level, form->zero);
    return form;
  }

  /// In the axes of the map that gives `tensor`. Levels that it moves get a stage of their own.
  std::optional<Dequantization> unfold(const Buffer& tensor) {
    if (const auto found = forms_.find(tensor); found != forms_.end()) return found->second;
    const Map* map = editor_.map(tensor);
    std::optional<Dequantization> form =
        map != nullptr && !editor_.is_named(tensor) ? unfold(map->value) : std::nullopt;
    const auto* read = form ? form->level.as<Load>() : nullptr;
    if (form && (read == nullptr || !is_pointwise(*read, editor_.stage(tensor))))
      form->level = editor_.add_map(tensor.name() + "_levels", map->axes, form->level);
    return forms_.emplace(tensor, form).first->second;
  }

  [[nodiscard]] Expr as_literal_if_uniform(const Expr& zero) const {
    const auto* read = zero.as<Load>();
    const Constant* known = read != nullptr ? editor_.constant(read->buffer) : nullptr;
    if (known == nullptr || known->data.size() == 0) return zero;
    const std::span bytes(known->data.data(), known->data.bytes());
    return std::ranges::count(bytes, bytes.front()) == std::ssize(bytes) ? Expr(known->data.at(0))
                                                                         : zero;
  }

  StageEditor& editor_;
  const PassOptions& options_;
  std::unordered_map<Buffer, std::optional<Dequantization>> forms_;
};

}  // namespace

void integer_products(Graph& graph, const PassOptions& options) {
  StageEditor editor(graph, options);
  ProductRewriter rewriter(editor, options);
  editor.replace([&](const Stage& stage) { return rewriter.rewrite(stage); });
}

}  // namespace tilewright
