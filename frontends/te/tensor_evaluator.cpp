#include "frontends/te/tensor_evaluator.h"

#include <algorithm>

#include "frontends/te/literals.h"
#include "ir/printer.h"
#include "te/ops/broadcast.h"

namespace tilewright::te {

std::vector<Tensor> TensorEvaluator::define(const Names& names, const syntax::Expression& value) {
  return source_.blaming(value.at, [&] {
    const auto* call = value.as<syntax::Call>();
    if (call != nullptr && !find_function(scope_, call->function)) {
      return apply_operator(*call, names);
    }
    if (names.size() > 1)
      refuse("this has one result, not {}; remove the other names", names.size());
    const Value result = evaluate(value, names);
    const bool has_name = call != nullptr && std::holds_alternative<Tensor>(result);
    return std::vector{to_tensor(result, std::nullopt, has_name ? Names() : names)};
  });
}

TensorEvaluator::Value TensorEvaluator::evaluate(const syntax::Expression& expression,
                                                 const Names& names) {
  return source_.blaming(expression.at, [&]() -> Value {
    if (expression.as<syntax::List>() != nullptr) return evaluate_list(expression);
    if (const auto* name = expression.as<syntax::Name>()) {
      return match(scope_.look_up(*name), [](const auto& meaning) { return Value(meaning); });
    }
    const auto* call = expression.as<syntax::Call>();
    if (call == nullptr) return scalars_.evaluate(expression);
    const std::optional<Function> function = find_function(scope_, call->function);
    if (!function) return apply_operator(*call, names).front();
    return apply_function(*function, *call, names);
  });
}

TensorEvaluator::Table TensorEvaluator::evaluate_list(const syntax::Expression& expression) {
  const auto* list = expression.as<syntax::List>();
  if (list == nullptr) return {{}, {scalars_.evaluate(expression)}};
  Table table;
  for (const syntax::Expression& item : list->items) {
    const Table row = evaluate_list(item);
    if (&item != list->items.data() && row.dims != table.dims) {
      source_.refuse_at(item.at,
                        "this item has the shape {}, but the first has {}; make them agree",
                        ops::list_text(row.dims), ops::list_text(table.dims));
    }
    table.dims = row.dims;
    append(table.elements, row.elements);
  }
  table.dims.insert(table.dims.begin(), std::ssize(list->items));
  return table;
}

TensorEvaluator::Value TensorEvaluator::apply_function(const Function& function,
                                                       const syntax::Call& call,
                                                       const Names& names) {
  function.check_call(call);
  const auto values = map_each(call.operands, [&](const auto& one) { return evaluate(one); });
  std::optional<DType> type = parse_dtype(call.function);
  if (!type) {
    const bool has_condition = call.function == "select" || call.function == "where";
    type = literal_type({values.begin() + (has_condition ? 1 : 0), values.end()});
  } else if (!is_float(*type)) {
    type.reset();  // Such a conversion may truncate, so the literals keep their own type until
                   // then.
  }
  std::vector<Tensor> tensors;
  for (const Value& value : values) {
    if (!std::holds_alternative<Expr>(value)) tensors.push_back(to_tensor(value, type));
  }
  const auto element = [&](const std::vector<Expr>& reads) {
    auto next = reads.begin();
    return function(map_each(values, [&](const Value& value) {
      const auto* scalar = std::get_if<Expr>(&value);
      return scalar != nullptr ? *scalar : *next++;
    }));
  };
  if (tensors.empty()) return element({});
  const Tensor result =
      scalars_.blaming_reads([&] { return ops::zip_elements(function.word, tensors, element); });
  return assembler_.add(function.word, {result}, names).front();
}

std::vector<Tensor> TensorEvaluator::apply_operator(const syntax::Call& call, const Names& names) {
  const Operator& op = find_operator(call);
  const auto [operands, attributes] = arrange(source_, op, call);
  std::vector<std::optional<Value>> values(operands.size());
  std::vector<Value> data;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i] == nullptr) continue;
    values[i] = evaluate(*operands[i]);
    if (!op.signature().has_own_type(i)) data.push_back(*values[i]);
  }
  const std::optional<DType> data_type = literal_type(data);

  Arguments arguments{.result_count = std::max<size_t>(names.size(), 1)};
  for (size_t i = 0; i < operands.size(); ++i) {
    arguments.operands.emplace_back();
    if (operands[i] == nullptr) continue;
    const Offset at = operands[i]->at;
    const std::optional<DType> type = op.signature().has_own_type(i) ? std::nullopt : data_type;
    arguments.operands[i] = {source_.blaming(at, [&] { return to_tensor(*values[i], type); }), at};
  }
  for (const syntax::Labelled* one : attributes) {
    arguments.attributes.push_back(scalars_.attribute(*one));
  }
  return assembler_.add(
      call.function, call_operator(source_, call.function, arguments, assembler_.builder()), names);
}

std::optional<DType> TensorEvaluator::literal_type(const std::vector<Value>& values) {
  std::vector<Expr> elements;
  for (const Value& value : values) {
    match(
        value, [&](const Expr& scalar) { elements.push_back(scalar); },
        [&](const Table& table) { append(elements, table.elements); },
        [&](const Tensor& tensor) { elements.push_back(constant(tensor.type(), 0)); });
  }
  return common_type(elements);
}

Tensor TensorEvaluator::to_tensor(const Value& value, std::optional<DType> type,
                                  const Names& names) {
  const auto add = [&](const std::string& op, const Tensor& tensor) {
    return assembler_.add(op, {tensor}, names).front();
  };
  return match(
      value, [&](const Tensor& tensor) { return names.empty() ? tensor : add("copy", tensor); },
      [&](const Table& table) { return add("list", tensor_of(table.dims, table.elements, type)); },
      [&](const Expr& scalar) {
        const std::string name = names.empty() ? "scalar" : names.front().text;
        return add("expression", scalars_.blaming_reads([&] {
          return compute(name, std::vector<Var>(), give_type(scalar, type));
        }));
      });
}

}  // namespace tilewright::te
