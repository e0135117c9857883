#include "graph/attention/find_attention.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "te/check_reads.h"
#include "te/contraction.h"

namespace tilewright {
namespace {

using Undefined = AttentionForm::Undefined;

/// How many maps a search follows from one stage, and how deep it lets an expression get.
constexpr size_t kMostMaps = 256;
constexpr int kDeepest = 100;

bool depends_on(const Expr& value, const Var& axis) { return contains(vars_in(value), axis); }

/// x, if `value` is choose(x == special, replacement, x).
std::optional<Expr> without_special_case(const Expr& value, const Expr& special,
                                         double replacement) {
  const auto* parts = value.operands_of(Op::Choose);
  if (parts == nullptr) parts = value.operands_of(Op::Select);
  if (parts == nullptr || !(*parts)[1].is(replacement)) return std::nullopt;
  const Expr& x = (*parts)[2];
  const bool is_nan_test = is_nan(special).is(1);
  return (*parts)[0] == (is_nan_test ? is_nan(x) : equal(x, special)) ? std::optional(x)
                                                                      : std::nullopt;
}

/// The dividend and the divisor of a / b, or of a * (1 / b).
std::optional<std::pair<Expr, Expr>> as_quotient(const Expr& value) {
  if (const auto* parts = value.operands_of(Op::Div)) return {{parts->front(), parts->back()}};
  const auto* factors = value.operands_of(Op::Mul);
  for (size_t i = 0; factors != nullptr && i < 2; ++i) {
    const auto* inverse = (*factors)[i].operands_of(Op::Div);
    if (inverse != nullptr && inverse->front().is(1)) return {{(*factors)[1 - i], inverse->back()}};
  }
  return std::nullopt;
}

/// f32 that was rounded to 16 bits only to be multiplied faster.
Expr without_rounding(const Expr& value) {
  const auto* narrow = value.operands_of(Op::Cast);
  const auto* wide = narrow != nullptr ? narrow->front().operands_of(Op::Cast) : nullptr;
  const bool is_rounded =
      wide != nullptr && is_half(narrow->front().type()) && wide->front().type() == value.type();
  return is_rounded ? wide->front() : value;
}

/// An operand of one of the sums: `element` times `scale`.
struct Operand {
  Expr element;
  double scale = 1;
};

/// Follows reshapes, transpositions, conversions and scales, while each of `axes` walks its tensor
/// in even steps.
Operand trace_operand(const StageEditor& editor, const Expr& element,
                      const std::vector<Var>& axes) {
  if (const auto* parts = element.operands_of(Op::Mul)) {
    for (size_t i = 0; i < 2; ++i) {
      if (!is_positive((*parts)[i]) || element.type() != DType::F32) continue;
      Operand inner = trace_operand(editor, (*parts)[1 - i], axes);
      inner.scale *= (*parts)[i].as<Literal>()->value.real();
      return inner;
    }
  }
  if (const auto* parts = element.operands_of(Op::Cast);
      parts != nullptr && is_half(parts->front().type()))
    return {cast(element.type(), trace_operand(editor, parts->front(), axes).element)};
  const auto* read = element.as<Load>();
  if (read == nullptr || editor.map(read->buffer) == nullptr || editor.is_named(read->buffer))
    return {element};
  const Expr inlined = editor.inlined(*read);
  const std::vector<Load> reads = loads_in(inlined);
  if (reads.size() != 1 || inlined.node()->depth > 2) return {element};
  const Operand inner = trace_operand(editor, inlined, axes);
  const auto* widened = inner.element.operands_of(Op::Cast);
  const auto* source =
      (widened != nullptr && is_half(widened->front().type()) ? widened->front() : inner.element)
          .as<Load>();
  const auto is_even = [&](const Index& index) {
    return !index.has_loads() && std::ranges::none_of(axes, [&](const Var& axis) {
      return uses(index - (Index(axis) * index.coefficient(axis)), axis);
    });
  };
  return source != nullptr && std::ranges::all_of(source->indices, is_even) ? inner
                                                                            : Operand{element};
}

/// One attempt to read the factor `weight` of a sum over `key` as a softmax.
class SoftmaxMatcher {
 public:
  SoftmaxMatcher(const StageEditor& editor, Var key) : editor_(editor), key_(std::move(key)) {}

  /// On success, the members below are set.
  bool match(Expr weight) {
    const std::vector<const Stage*> near = reductions_before(weight);
    const Stage* peak = find_fold(near, max_reducer(DType::F32));
    const Stage* total = find_fold(near, sum_reducer(DType::F32));
    if (total == nullptr) return false;
    for (const Stage* each : reductions_before(total->values().front())) {
      const bool is_product = each->reduced_axes().size() == 1 &&
                              analyze_contraction(*each).multiplies_operands() &&
                              each->tensor.type() == DType::F32;
      if (is_product && (dot == nullptr || iteration_count(*each) > iteration_count(*dot)))
        dot = each;
    }
    if (dot == nullptr) return false;
    for (const Stage* each : {dot, peak, total}) {
      if (each != nullptr) absorbed.push_back(each->tensor);
    }

    weight = without_rounding(expand(weight));
    if (const auto inner = without_special_case(weight, constant(DType::F32, NAN), 0)) {
      weight = *inner;
      undefined = Undefined::IsZero;
    }
    const auto quotient = as_quotient(weight);
    if (!quotient) return false;
    const Expr power = without_rounding(quotient->first);
    const auto safe_total = without_special_case(quotient->second, constant(DType::F32, 0), 1);
    const auto* exponent = power.operands_of(Op::Exp);
    if (exponent == nullptr || !folds(safe_total.value_or(quotient->second), total, power))
      return false;
    score = exponent->front();
    if (peak == nullptr) return !safe_total;

    const auto* difference = exponent->front().operands_of(Op::Sub);
    if (difference == nullptr) return false;
    score = difference->front();
    const auto safe_peak = without_special_case(difference->back(), Scalar::lowest(DType::F32), 0);
    if (safe_peak && safe_total && undefined == Undefined::IsNan)
      undefined = Undefined::IsZeroIfAllHidden;
    return folds(safe_peak.value_or(difference->back()), peak, score);
  }

  const Stage* dot = nullptr;
  Expr score = 0;
  Undefined undefined = Undefined::IsNan;
  /// The three reductions, and the maps between them.
  std::vector<Buffer> absorbed;

 private:
  /// The reductions that `value` reads, directly or through maps, the nearest first.
  [[nodiscard]] std::vector<const Stage*> reductions_before(const Expr& value) const {
    std::vector<Buffer> seen;
    for (const Load& read : loads_in(value)) add_once(seen, read.buffer);
    std::vector<const Stage*> found;
    for (size_t i = 0; i < std::min(seen.size(), kMostMaps); ++i) {
      const Stage& stage = editor_.stage(seen[i]);
      if (stage.as<Reduce>() != nullptr) found.push_back(&stage);
      if (stage.as<Map>() == nullptr) continue;
      for (const Buffer& operand : stage.operands()) add_once(seen, operand);
    }
    return found;
  }

  [[nodiscard]] const Stage* find_fold(const std::vector<const Stage*>& stages,
                                       const Reducer& reducer) const {
    const auto found = std::ranges::find_if(stages, [&](const Stage* stage) {
      const Reduce& reduce = *stage->as<Reduce>();
      return reduce.reduced.size() == 1 && reduce.reduced.front().extent() == key_.extent() &&
             fold_alike(reduce.reducer, reducer) && analyze_contraction(*stage).factors.empty();
    });
    return found != stages.end() ? *found : nullptr;
  }

  /// Whether a chain of maps leads from one of the reductions to `tensor`.
  bool is_between(const Buffer& tensor) {
    if (contains(absorbed, tensor)) return true;
    if (editor_.map(tensor) == nullptr || visited_.size() > kMostMaps ||
        !visited_.insert(tensor).second)
      return false;
    const auto is_source = [&](const Buffer& operand) { return is_between(operand); };
    if (std::ranges::none_of(editor_.stage(tensor).operands(), is_source)) return false;
    absorbed.push_back(tensor);
    return true;
  }

  /// `value` with the maps between the reductions inlined.
  Expr expand(const Expr& value) {
    return replace_loads(value, [&](const Load& read) -> std::optional<Expr> {
      if (editor_.map(read.buffer) == nullptr || !is_between(read.buffer)) return std::nullopt;
      const Expr element = load(read.buffer, read.indices);
      if (!expanded_.contains(element)) {
        if (expanded_.size() > kMostMaps) return std::nullopt;
        const Expr whole = expand(editor_.inlined(read));
        expanded_.emplace(element, whole.node()->depth > kDeepest ? element : whole);
      }
      return expanded_.at(element);
    });
  }

  /// Whether `element` is a read of `reduction`, and folds `term` over all the keys.
  bool folds(const Expr& element, const Stage* reduction, const Expr& term) {
    const auto* read = element.as<Load>();
    if (read == nullptr || read->buffer != reduction->tensor || uses(*read, key_)) return false;
    const Reduce& reduce = *reduction->as<Reduce>();
    Substitution same = bind_vars(reduce.axes, read->indices);
    same.emplace(reduce.reduced.front(), key_);
    return expand(substitute(reduce.values.front(), same)) == term;
  }

  const StageEditor& editor_;
  Var key_;
  std::unordered_set<Buffer> visited_;
  std::unordered_map<Expr, Expr> expanded_;
};

/// The factor `weight` of `stage`, with the division that its one reader makes; and that reader
/// without it.
std::optional<std::pair<Expr, Stage>> with_later_division(const StageEditor& editor,
                                                          const Stage& stage, const Expr& weight) {
  if (!editor.has_one_use(stage.tensor)) return std::nullopt;
  const Stage& reader = editor.stage(editor.readers(stage.tensor)->front());
  if (reader.as<Map>() == nullptr || reader.tensor.shape() != stage.tensor.shape())
    return std::nullopt;
  const Expr sum = load(stage.tensor, as_indices(reader.axes()));
  const Expr mark = load(Buffer("quotient", sum.type(), {}), {});
  std::vector<Expr> weights;
  Rewriter rewriter([&](const Expr& part) {
    const auto* operation = part.as<Operation>();
    if (operation == nullptr || !contains(operation->operands, sum)) return part;
    if (operation->op != Op::Mul && (operation->op != Op::Div || operation->operands[0] != sum))
      return part;
    const Expr& other = operation->operands[operation->operands[0] == sum ? 1 : 0];
    weights.push_back(
        operate(operation->op,
                {weight, substitute(other, bind_vars(reader.axes(), as_indices(stage.axes())))}));
    return Expr(mark);
  });
  const Stage marked = reader.rewritten(rewriter);
  if (weights.size() != 1 || contains(marked.operands(), stage.tensor)) return std::nullopt;
  return {{weights.front(), marked.with_loads([&](const Load& read) {
             return read.buffer == mark.as<Load>()->buffer ? std::optional(sum) : std::nullopt;
           })}};
}

/// Whether the absorbed stages die once `stage` and its `reader` no longer read them.
bool is_self_contained(const StageEditor& editor, const Stage& stage, const AttentionForm& form) {
  const auto is_inside = [&](const Buffer& tensor) { return contains(form.absorbed, tensor); };
  if (form.reader && std::ranges::any_of(form.reader->operands(), is_inside)) return false;
  for (const Load& read : loads_in(form.score)) {
    if (is_inside(read.buffer) && read != *form.product.as<Load>()) return false;
  }
  return std::ranges::all_of(form.absorbed, [&](const Buffer& tensor) {
    const std::optional<std::vector<Buffer>> readers = editor.readers(tensor);
    return readers && !editor.is_named(tensor) &&
           std::ranges::all_of(*readers, [&](const Buffer& each) {
             return is_inside(each) || each == stage.tensor ||
                    (form.reader && each == form.reader->tensor);
           });
  });
}

/// The last of `axes` for which `holds`, which is taken out of them.
std::optional<Var> take_last(std::vector<Var>& axes, const std::function<bool(const Var&)>& holds) {
  const auto found = std::ranges::find_if(axes.rbegin(), axes.rend(), holds);
  if (found == axes.rend()) return std::nullopt;
  Var axis = *found;
  std::erase(axes, axis);
  return axis;
}

/// Takes the factors off `score` that apply directly to its one use of `product`, and returns them.
double take_scale(Expr& score, const Expr& product) {
  for (double scale = 1;;) {
    std::vector<Expr> uses;
    for_each_expr(score, [&](const Expr& part) {
      const auto* operation = part.as<Operation>();
      if (operation != nullptr && contains(operation->operands, product)) uses.push_back(part);
    });
    if (uses.size() != 1) return scale;
    const auto& [op, operands] = *uses.front().as<Operation>();
    const Expr& other = operands[operands.front() == product ? operands.size() - 1 : 0];
    if (!is_positive(other) || (op != Op::Mul && (op != Op::Div || operands.front() != product)))
      return scale;
    const double factor = other.as<Literal>()->value.real();
    scale = op == Op::Mul ? scale * factor : scale / factor;
    score =
        Rewriter([&](const Expr& part) { return part == uses.front() ? product : part; })(score);
  }
}

std::optional<AttentionForm> match_form(const StageEditor& editor, const Stage& stage,
                                        const Expr& weight, const Expr& value) {
  const Var key = stage.reduced_axes().front();
  SoftmaxMatcher softmax(editor, key);
  if (!softmax.match(weight)) return std::nullopt;
  const std::vector<Load> reads = loads_in(softmax.score);
  const auto product = std::ranges::find(reads, softmax.dot->tensor, &Load::buffer);
  if (product == reads.end() || !is_safe_read(*product, true)) return std::nullopt;

  const Var depth = softmax.dot->reduced_axes().front();
  const Substitution at_score = bind_vars(softmax.dot->axes(), product->indices);
  std::vector<Expr> factors =
      map_each(analyze_contraction(*softmax.dot).factors,
               [&](const Expr& factor) { return substitute(factor, at_score); });
  if (depends_on(factors[0], key)) std::swap(factors[0], factors[1]);
  if (depends_on(factors[0], key)) return std::nullopt;

  std::vector<Var> outer = stage.axes();
  const std::optional<Var> feature = take_last(outer, [&](const Var& axis) {
    return depends_on(value, axis) && !depends_on(softmax.score, axis);
  });
  if (!feature) return std::nullopt;
  const Var query = take_last(outer, [&](const Var& axis) {
                      return !depends_on(value, axis) && !depends_on(factors[1], axis);
                    }).value_or(Var("query", 1));
  const Operand queries = trace_operand(editor, factors[0], {query, depth});
  const Operand keys = trace_operand(editor, factors[1], {key, depth});
  const Operand values = trace_operand(editor, value, {key, *feature});
  const auto scaled = [](const Expr& element, double scale) {
    return scale == 1 ? element : element * scale;
  };
  const Expr element = load(product->buffer, product->indices);
  const double scale = take_scale(softmax.score, element) * queries.scale * keys.scale;
  return AttentionForm{std::move(outer),
                       query,
                       *feature,
                       key,
                       depth,
                       scaled(queries.element, scale),
                       keys.element,
                       scaled(values.element, values.scale),
                       softmax.score,
                       element,
                       softmax.undefined,
                       softmax.absorbed};
}

}  // namespace

std::optional<AttentionForm> find_attention(const StageEditor& editor, const Stage& stage) {
  if (stage.tensor.type() != DType::F32 || stage.reduced_axes().size() != 1) return std::nullopt;
  const std::vector<Expr> factors = analyze_contraction(stage).factors;
  for (size_t i = 0; i < factors.size(); ++i) {
    std::optional<AttentionForm> form = match_form(editor, stage, factors[i], factors[1 - i]);
    if (const auto later = form ? std::nullopt : with_later_division(editor, stage, factors[i])) {
      form = match_form(editor, stage, later->first, factors[1 - i]);
      if (form) form->reader = later->second;
    }
    if (form && is_self_contained(editor, stage, *form)) return form;
  }
  return std::nullopt;
}

}  // namespace tilewright
