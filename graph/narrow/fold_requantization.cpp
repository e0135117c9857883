#include "graph/narrow/fold_requantization.h"

#include <algorithm>
#include <cmath>

#include "graph/stage_editor.h"
#include "ir/support.h"
#include "te/quantization.h"

namespace tilewright {
namespace {

/// Longer expressions keep their stages.
constexpr int kMostInlinedStages = 12;
constexpr int kDeepest = 48;
/// Multiplying out can double an expression at each level, so it stops after this many nodes.
constexpr int kMostVisits = 64;

bool is_power_of_two(const Expr& literal) {
  int exponent = 0;
  return std::frexp(literal.as<Literal>()->value.real(), &exponent) == 0.5;
}

/// Whether `value` has only integers and short literals, as a mean of pixels does. Its ties are
/// then true ones, and frequent.
bool is_exact(const Expr& value) {
  bool found = true;
  for_each_expr(value, [&](const Expr& part) {
    if (!is_float(part.type())) return;
    const auto* literal = part.as<Literal>();
    found &=
        part.as<Load>() == nullptr &&
        (literal == nullptr || literal->value.cast(DType::BF16).real() == literal->value.real());
  });
  return found;
}

class Requantizer {
 public:
  Requantizer(StageEditor& editor, const Stage& stage) : editor_(editor), stage_(stage) {}

  std::optional<Stage> run() {
    const auto* map = stage_.as<Map>();
    std::optional<Rounding> rounding = map != nullptr ? as_rounding(map->value) : std::nullopt;
    const auto* quotient = rounding ? rounding->steps.operands_of(Op::Div) : nullptr;
    if (quotient == nullptr || !is_positive(quotient->back())) return std::nullopt;
    const Expr real = with_producers(quotient->front());
    const auto is_level = [&](const Load& read) {
      return is_integer(read.buffer.type()) || editor_.constant(read.buffer) != nullptr;
    };
    if (real.operands_of(Op::Cast) != nullptr || !std::ranges::all_of(loads_in(real), is_level))
      return std::nullopt;

    if (!is_power_of_two(quotient->back()) && is_exact(real)) return std::nullopt;

    rounding->steps = scaled(real, 1 / cast(DType::F64, quotient->back()));
    Stage result = stage_;
    result.definition = Map{map->axes, rounding->value()};
    return result;
  }

 private:
  /// The sum of `shift` and of each term times its coefficient. Constants decide those, in f64.
  struct Affine {
    std::vector<std::pair<Expr, Expr>> terms;
    Expr shift = constant(DType::F64, 0);
  };

  Expr with_producers(const Expr& value) {
    return replace_loads(value, [&](const Load& read) -> std::optional<Expr> {
      const Buffer& tensor = read.buffer;
      const Map* map = editor_.map(tensor);
      if (map == nullptr || tensor.type() != DType::F32 || !is_pointwise(read, stage_))
        return std::nullopt;
      if (!editor_.has_one_use(tensor) || editor_.is_named(tensor) ||
          map->value.node()->depth > kDeepest || ++inlined_ > kMostInlinedStages)
        return std::nullopt;
      editor_.absorb(tensor);
      return with_producers(editor_.inlined(read));
    });
  }

  /// Whether constants decide `value`, and it is no more than a vector.
  [[nodiscard]] bool is_known(const Expr& value) const {
    const std::vector<Var> vars = vars_in(value);
    const auto is_constant = [&](const Load& read) {
      return editor_.constant(read.buffer) != nullptr;
    };
    return vars.size() <= 1 && used_axes(value, stage_.axes()) == vars &&
           std::ranges::all_of(loads_in(value), is_constant);
  }

  void collect(const Expr& value, const Expr& factor, Affine& form) {
    const auto wide = [](const Expr& known) { return cast(DType::F64, known); };
    if (is_known(value)) {
      form.shift = form.shift + (wide(value) * factor);
      return;
    }
    const auto* operation = ++visits_ <= kMostVisits ? value.as<Operation>() : nullptr;
    const Op op = operation != nullptr ? operation->op : Op::Cast;
    const Expr a = operation != nullptr ? operation->operands.front() : value;
    const Expr b = operation != nullptr ? operation->operands.back() : value;
    if (op == Op::Add || op == Op::Sub) {
      collect(a, factor, form);
      collect(b, op == Op::Add ? factor : -factor, form);
    } else if (op == Op::Mul && (is_known(a) || is_known(b))) {
      collect(is_known(a) ? b : a, factor * wide(is_known(a) ? a : b), form);
    } else if (op == Op::Div && is_positive(b)) {
      collect(a, factor / wide(b), form);
    } else if (op == Op::Mul || ((op == Op::Max || op == Op::Min) && is_positive(factor))) {
      const Expr one = constant(DType::F64, 1);
      const Expr first = scaled(a, factor);
      form.terms.emplace_back(operate(op, {first, scaled(b, op == Op::Mul ? one : factor)}), one);
    } else {
      form.terms.emplace_back(value, factor);
    }
  }

  /// value * factor
  Expr scaled(const Expr& value, const Expr& factor) {
    Affine form;
    collect(value, factor, form);
    Expr sum = as_f32(form.shift);
    for (const auto& [term, coefficient] : form.terms) {
      if (sum.is(0)) {
        sum = term * as_f32(coefficient);
      } else {
        sum = coefficient.is(1) ? term + sum : fma(term, as_f32(coefficient), sum);
      }
    }
    return sum;
  }

  Expr as_f32(const Expr& known) {
    Expr value = cast(DType::F32, known);
    if (value.as<Literal>() != nullptr) return value;
    return editor_.add_map(stage_.name() + "_coefficients", used_axes(value, stage_.axes()), value);
  }

  StageEditor& editor_;
  const Stage& stage_;
  int inlined_ = 0;
  int visits_ = 0;
};

}  // namespace

void fold_requantization(Graph& graph, const PassOptions& options) {
  StageEditor editor(graph, options);
  editor.replace([&](const Stage& stage) { return Requantizer(editor, stage).run(); });
}

}  // namespace tilewright
