#include "frontends/te/calls.h"

#include "frontends/te/functions.h"
#include "frontends/te/library.h"
#include "frontends/te/literals.h"
#include "te/ops/broadcast.h"

namespace tilewright::te {
namespace {

onnx::Attribute as_attribute(const std::string& name, const Argument& argument) {
  const auto number = [&](const Expr& value) {
    if (const auto* known = value.as<Literal>()) return known->value;
    refuse("{} must be constant; give a number", quote(name));
  };
  return match(
      argument, [&](const Expr& value) { return attribute_of(number(value)); },
      [&](const std::vector<Expr>& list) { return attribute_of(map_each(list, number)); },
      [](const std::string& text) {
        const std::optional<DType> type = parse_dtype(text);
        return type ? attribute_of(*type) : onnx::Attribute(text);
      },
      [&](const auto&) -> onnx::Attribute {
        refuse("{} is no input of this operator, so it takes a number, a list or a string",
               quote(name));
      });
}

/// The type that the literals among the operands take, unless they are positions or sizes.
std::optional<DType> data_type(const Operator& op, const std::vector<Argument>& operands) {
  std::vector<Expr> elements;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (op.signature().has_own_type(i)) continue;
    match(
        operands[i], [&](const Expr& scalar) { elements.push_back(scalar); },
        [&](const std::vector<Expr>& list) { append(elements, list); },
        [&](const Tensor& tensor) { elements.push_back(constant(tensor.type(), 0)); },
        [](const auto&) {});
  }
  return common_type(elements);
}

std::optional<Tensor> as_operand(const Argument& argument, std::optional<DType> type) {
  using Result = std::optional<Tensor>;
  return match(
      argument, [](std::monostate) { return Result(); },
      [](const Tensor& tensor) { return Result(tensor); },
      [&](const Expr& scalar) {
        return Result(compute("scalar", std::vector<Var>(), give_type(scalar, type)));
      },
      [&](const std::vector<Expr>& list) {
        return Result(tensor_of({std::ssize(list)}, list, type));
      },
      [](const std::string& text) -> Result {
        refuse("the operand {} is a string; give a tensor, a number or a list", quote(text));
      });
}

/// Converters ask the builder for the values of shapes, axes and the like.
void show_if_known(const Tensor& operand, ModelBuilder& builder) {
  if (operand.rank() > 1) return;
  const Program program = collect({operand});
  const auto is_input = [](const Stage& stage) { return stage.as<Input>() != nullptr; };
  if (std::ranges::none_of(program.stages, is_input)) builder.add_stages({operand.name()}, program);
}

}  // namespace

Value call_function(const std::string& name, const std::vector<Value>& operands) {
  const auto found = all_functions().find(name);
  if (found == all_functions().end()) refuse("{} is no function of scalars", quote(name));
  const Function& function = found->second;
  function.check_call({name, std::vector<syntax::Expression>(operands.size())});
  std::vector<Tensor> tensors;
  for (const Value& operand : operands) {
    if (const auto* tensor = std::get_if<Tensor>(&operand)) tensors.push_back(*tensor);
  }
  const auto element = [&](const std::vector<Expr>& reads) {
    auto next = reads.begin();
    std::vector<Expr> scalars = map_each(operands, [&](const Value& operand) {
      const auto* scalar = std::get_if<Expr>(&operand);
      return scalar != nullptr ? *scalar : *next++;
    });
    // There is no telling here what is part of an index, so a sum with an axis counts as one.
    const auto is_index = [](const Expr& scalar) { return scalar.as<IndexValue>() != nullptr; };
    if ((name == "+" || name == "-") && std::ranges::any_of(scalars, is_index))
      widen_beside_i64(name, scalars);
    return function(scalars);
  };
  if (tensors.empty()) return element({});
  return ops::zip_elements(function.word, tensors, element);
}

std::vector<Tensor> call_operator(const std::string& name, std::vector<Argument> operands,
                                  const std::map<std::string, Argument>& named,
                                  size_t result_count) {
  const Operator& op = find_operator({name});
  Arguments arguments{.result_count = result_count};
  std::vector<bool> given(operands.size(), true);
  for (const auto& [label, value] : named) {
    const std::optional<size_t> position = place_by_name(op, label, given);
    operands.resize(given.size());
    if (position) {
      operands[*position] = value;
    } else {
      arguments.attributes.push_back({{label}, as_attribute(label, value)});
    }
  }

  ModelBuilder builder;
  const std::optional<DType> type = data_type(op, operands);
  arguments.operands.resize(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    const auto tensor =
        as_operand(operands[i], op.signature().has_own_type(i) ? std::nullopt : type);
    if (!tensor) continue;
    show_if_known(*tensor, builder);
    arguments.operands[i] = {*tensor};
  }
  return call_operator(Source("", ""), name, arguments, builder);
}

}  // namespace tilewright::te
