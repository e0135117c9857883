#include "frontends/te/scalar_evaluator.h"

#include <algorithm>

#include "frontends/te/functions.h"
#include "frontends/te/inference.h"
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

const syntax::Call* as_range(const syntax::Expression& expression) {
  const auto* call = expression.as<syntax::Call>();
  return call != nullptr && call->function == ".." ? call : nullptr;
}

}  // namespace

Expr ScalarEvaluator::evaluate(const syntax::Expression& expression) {
  return source_.blaming(expression.at, [&] {
    scope_.count_part();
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

Index ScalarEvaluator::index(const syntax::Expression& expression) {
  return source_.blaming(expression.at, [&] { return to_index(evaluate_in_index(expression)); });
}

Axes ScalarEvaluator::open_axes(const std::vector<syntax::Axis>& axes, const Uses& uses) {
  return map_each(axes, [&](const syntax::Axis& axis) {
    if (!axis.extent) return open_axis(axis, 0, infer_extent(scope_, axis.name, uses));
    if (as_range(*axis.extent) != nullptr) {
      source_.refuse_at(
          axis.extent->at,
          "only a reduced axis has a range; a tensor's axes start at 0, so give an extent");
    }
    return open_axis(axis, 0, size(*axis.extent));
  });
}

Axes ScalarEvaluator::open_ranges(const std::vector<syntax::Axis>& axes, const Uses& uses,
                                  Shape& firsts) {
  return map_each(axes, [&](const syntax::Axis& axis) {
    const auto [first, count] = axis.extent
                                    ? range(*axis.extent)
                                    : std::pair(Index(0), infer_extent(scope_, axis.name, uses));
    firsts.push_back(first);
    return open_axis(axis, first, count);
  });
}

Tensor ScalarEvaluator::define(const std::string& name, const std::vector<syntax::Axis>& axes,
                               const syntax::Expression& value, std::optional<DType> wanted) {
  const Axes own = open_axes(axes, {&value});
  const Expr element = evaluate(value);
  close_axes(own);
  const Expr settled = source_.blaming(value.at, [&] { return give_type(element, wanted); });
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
  Expr element =
      tensor(map_each(read.indices, [&](const syntax::Expression& each) { return index(each); }));
  reads_.push_back({*element.as<Load>(), condition_, read.tensor.at});
  return element;
}

Expr ScalarEvaluator::evaluate_call(const syntax::Call& call) {
  const std::optional<Function> function = find_function(scope_, call.function);
  if (!function) return evaluate_operator(call);
  function->check_call(call);
  std::vector<Expr> operands;
  for (const syntax::Expression& operand : call.operands) {
    const Expr guard =
        operands.empty() ? Expr(true) : guard_of(call.function, operands.size(), operands[0]);
    operands.push_back(evaluate_where(guard, operand));
  }
  if (is_in_index_) widen_beside_i64(call.function, operands);
  return (*function)(operands);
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
  Shape firsts;
  const Axes axes = open_ranges(reduction.axes, {&reduction.body.front()}, firsts);
  const Expr value = give_type(evaluate(reduction.body.front()));
  close_axes(axes);
  // The position of an extreme along one axis is that axis's value.
  const bool gives_position = reduction.reducer.starts_with("arg") && axes.size() == 1;
  return gives_position && firsts[0] != 0 ? fold(axes, value) + firsts[0] : fold(axes, value);
}

Expr ScalarEvaluator::evaluate_where(const Expr& condition, const syntax::Expression& expression) {
  const Expr outer = std::exchange(condition_, condition_ && condition);
  Expr value = evaluate(expression);
  condition_ = outer;
  return value;
}

Expr ScalarEvaluator::evaluate_in_index(const syntax::Expression& expression) {
  const bool outer = std::exchange(is_in_index_, true);
  Expr value = evaluate(expression);
  is_in_index_ = outer;
  return value;
}

std::pair<Index, Index> ScalarEvaluator::range(const syntax::Expression& written) {
  const auto end_at = [&](const syntax::Expression& end) {
    return source_.blaming(end.at, [&] {
      const Expr value = evaluate_in_index(end);
      if (!is_integer(value.type()))
        refuse("a size must be an integer, not {}; divide with //", to_string(value.type()));
      const bool can_overflow = ops::depends_on_data(value) && byte_size(value.type()) == 8;
      return to_index(can_overflow ? ops::within_reach(value) : value);
    });
  };
  const syntax::Call* ends = as_range(written);
  if (ends == nullptr) {
    const Index count = end_at(written);
    return {0, count.has_axes() ? count : size(written)};
  }
  const Index first = end_at(ends->operands[0]);
  const Index count = end_at(ends->operands[1]) - first;
  return {first, count.has_axes() ? count : max(count, 0)};
}

Var ScalarEvaluator::open_axis(const syntax::Axis& written, const Index& first,
                               const Index& extent) {
  const Var axis(written.name.text, extent);
  scope_.define_axis(written.name, first + axis);
  axes_.push_back(axis);
  if (axes_.size() > kMostAxes) {
    source_.refuse_at(written.name.at, "more than {} axes are in use here; merge some", kMostAxes);
  }
  double points = 1;
  for (const Var& open : axes_) {
    points *= static_cast<double>(std::max<int64_t>(open.extent().bounds().low, 1));
  }
  if (points > kMostPoints) {
    source_.refuse_at(written.extent ? written.extent->at : written.name.at,
                      "these axes span more than 2^48 points; make them smaller");
  }
  return axis;
}

void ScalarEvaluator::close_axes(const Axes& axes) {
  for (const Var& axis : axes) {
    scope_.forget_axis(axis.name());
    axes_.pop_back();
  }
}

std::optional<Function> find_function(Scope& scope, const std::string& name) {
  if (const syntax::Function* own = scope.find_function(name)) {
    const auto body = [&scope, own](const std::vector<Expr>& arguments) {
      return scope.call(*own, arguments,
                        [&] { return ScalarEvaluator(scope).evaluate(own->body); });
    };
    return Function{name, own->parameters.size(), own->parameters.size(), body};
  }
  const auto found = all_functions().find(name);
  return found != all_functions().end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace tilewright::te
