#include "frontends/te/scalar_evaluator.h"

#include <algorithm>

#include "frontends/te/functions.h"
#include "frontends/te/limits.h"
#include "frontends/te/literals.h"
#include "ir/printer.h"
#include "ir/prove.h"
#include "te/check_reads.h"
#include "te/ops/operands.h"

namespace tilewright::te {
namespace {

using Axes = std::vector<Var>;

/// What holds where the operand at `position` is evaluated, given the first.
Expr guard_of(const std::string& function, size_t position, const Expr& first) {
  if (first.type() != DType::Bool) return true;
  if (function == "select" || function == "where") return position == 1 ? first : !first;
  if (function == "&&") return first;
  return function == "||" ? !first : Expr(true);
}

}  // namespace

Expr ScalarEvaluator::evaluate(const syntax::Expression& expression) {
  return source_.blaming(expression.at, [&] {
    return match(
        expression.kind, [](const syntax::Number& number) { return number.value; },
        [&](const syntax::Name& name) { return evaluate_name(name); },
        [&](const syntax::Read& read) { return evaluate_read(read); },
        [&](const syntax::Call& call) { return evaluate_call(call); },
        [&](const syntax::Reduction& reduction) { return evaluate_reduction(reduction); },
        [](const syntax::String&) -> Expr {
          refuse("expected a number, but found a string; those are for load and for attributes");
        },
        [](const syntax::List&) -> Expr {
          refuse("expected one number, but found a list; name it with const, and index that");
        });
  });
}

Index ScalarEvaluator::size(const syntax::Expression& expression) {
  const Expr value = evaluate(expression);
  return source_.blaming(expression.at, [&] {
    if (!is_integer(value.type())) {
      refuse("a size must be an integer, not {}; divide with //", to_string(value.type()));
    }
    Index index = to_index(value);
    if (index.has_axes()) {
      refuse(
          "a size is made of numbers below 2^31 and symbolic sizes, not of axes or data; take the "
          "full range and select inside it, and write a symbolic divisor M as max(M, 1)");
    }
    if (prove_at_most(index, -1)) refuse("a size cannot be {}; give 0 or more", to_string(index));
    if (index.bounds().low > kMostPoints) {
      refuse("the size {} is more than 2^48; make it smaller", to_string(index));
    }
    return index;
  });
}

Arguments::Attribute ScalarEvaluator::attribute(const syntax::Labelled& written) {
  const auto number = [&](const syntax::Expression& expression) {
    if (const Expr value = evaluate(expression); const auto* known = value.as<Literal>()) {
      const bool is_huge = known->value.type() == DType::U64 && known->value.integer() < 0;
      return is_huge ? known->value.cast(DType::F64) : known->value;
    }
    source_.refuse_at(expression.at, "{} must be constant; write a number, or fix sizes with --dim",
                      quote(written.name.text));
  };
  const auto& [name, value] = written;
  if (const auto* text = value.as<syntax::String>()) return {name, text->text};
  if (const auto* word = value.as<syntax::Name>(); word != nullptr && !scope_.has(word->text)) {
    if (const std::optional<DType> type = parse_dtype(word->text))
      return {name, attribute_of(*type)};
  }
  if (const auto* list = value.as<syntax::List>())
    return {name, attribute_of(map_each(list->items, number))};
  return {name, attribute_of(number(value))};
}

Tensor ScalarEvaluator::define(const std::string& name, const std::vector<syntax::Labelled>& axes,
                               const syntax::Expression& value) {
  const Axes own = open_axes(axes);
  const Expr element = evaluate(value);
  close_axes(own);
  const Expr settled = source_.blaming(value.at, [&] { return give_type(element); });
  return blaming_reads([&] { return compute(name, own, settled); });
}

// `compute` alone decides whether a read is refused. Only then are the reads tried one by one.
Tensor ScalarEvaluator::blaming_reads(const std::function<Tensor()>& make) const {
  try {
    return make();
  } catch (const UserError& error) {
    for (const SeenRead& seen : reads_) {
      try {
        check_read(seen.read, seen.condition);
      } catch (const UserError& own) {
        if (std::string_view(own.what()) != error.what()) continue;
        source_.refuse_at(seen.at, "{}", error.what());
      }
    }
    throw;
  }
}

Expr ScalarEvaluator::evaluate_name(const syntax::Name& name) {
  return match(
      scope_.look_up(name), [](const Expr& value) { return value; },
      [&](const Tensor& tensor) {
        if (tensor.rank() == 0) return tensor();
        refuse("{} is a whole tensor, {}, but one number is needed here; index it, as in {}[...]",
               quote(name.text), ops::type_of(tensor), name.text);
      });
}

Expr ScalarEvaluator::evaluate_read(const syntax::Read& read) {
  const Tensor tensor = scope_.tensor(read.tensor);
  Expr element = tensor(map_each(read.indices, [&](const syntax::Expression& index) {
    return source_.blaming(index.at, [&] { return to_index(evaluate(index)); });
  }));
  reads_.push_back({*element.as<Load>(), condition_, read.tensor.at});
  return element;
}

Expr ScalarEvaluator::evaluate_call(const syntax::Call& call) {
  const auto found = all_functions().find(call.function);
  if (found == all_functions().end()) return evaluate_operator(call);
  found->second.check_call(call);
  std::vector<Expr> operands = {evaluate(call.operands.front())};
  for (size_t i = 1; i < call.operands.size(); ++i) {
    operands.push_back(evaluate_where(guard_of(call.function, i, operands[0]), call.operands[i]));
  }
  return found->second(operands);
}

/// An elementwise operator is called on tensors of rank 0, and its stages are then inlined.
Expr ScalarEvaluator::evaluate_operator(const syntax::Call& call) {
  const Operator& op = find_operator(call);
  if (!op.is_elementwise) {
    refuse(
        "{0} works on whole tensors; give it its own statement, let t = {1}(...), and index that",
        quote(call.function), call.function);
  }
  const auto [operands, attributes] = arrange(source_, op, call);
  std::vector<Expr> values;
  for (const syntax::Expression* operand : operands) {
    if (operand != nullptr) values.push_back(evaluate(*operand));
  }
  const std::optional<DType> type = common_type(values);

  Arguments arguments;
  std::unordered_map<Buffer, Expr> known;
  for (const syntax::Expression* operand : operands) {
    arguments.operands.emplace_back();
    if (operand == nullptr) continue;
    const Expr value = give_type(values[known.size()], type);
    const Tensor stand_in = placeholder("operand", value.type(), {});
    known.emplace(stand_in.buffer(), value);
    arguments.operands.back() = {stand_in, operand->at};
  }
  for (const syntax::Labelled* one : attributes) arguments.attributes.push_back(attribute(*one));

  ModelBuilder no_constants;
  const Program program = collect(call_operator(source_, call.function, arguments, no_constants));
  for (const Stage& stage : program.stages) {
    if (!stage.is_computed()) continue;
    known.emplace(stage.tensor, replace_loads(stage.values().front(), [&](const Load& read) {
                    return known.at(read.buffer);
                  }));
  }
  return known.at(program.outputs.front());
}

Expr ScalarEvaluator::evaluate_reduction(const syntax::Reduction& reduction) {
  const Reduction fold = find_reduction(reduction.reducer);
  const Axes axes = open_axes(reduction.axes);
  const Expr value = give_type(evaluate(reduction.body.front()));
  close_axes(axes);
  return fold(axes, value);
}

Expr ScalarEvaluator::evaluate_where(const Expr& condition, const syntax::Expression& expression) {
  const Expr outer = std::exchange(condition_, condition_ && condition);
  Expr value = evaluate(expression);
  condition_ = outer;
  return value;
}

Axes ScalarEvaluator::open_axes(const std::vector<syntax::Labelled>& written) {
  return map_each(written, [&](const syntax::Labelled& axis) {
    const Var var(axis.name.text, size(axis.value));
    scope_.define_axis(axis.name, var);
    axes_.push_back(var);
    if (axes_.size() > kMostAxes) {
      source_.refuse_at(axis.name.at, "more than {} axes are in use here; merge some", kMostAxes);
    }
    double points = 1;
    for (const Var& open : axes_) {
      points *= static_cast<double>(std::max<int64_t>(open.extent().bounds().low, 1));
    }
    if (points > kMostPoints) {
      source_.refuse_at(axis.value.at, "these axes span more than 2^48 points; make them smaller");
    }
    return var;
  });
}

void ScalarEvaluator::close_axes(const Axes& axes) {
  for (const Var& axis : axes) {
    scope_.forget_axis(axis.name());
    axes_.pop_back();
  }
}

}  // namespace tilewright::te
