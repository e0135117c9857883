#include "frontends/onnx/value.h"

#include <algorithm>
#include <array>

#include "frontends/onnx/limits.h"
#include "ir/error.h"
#include "te/ops/operands.h"

namespace tilewright::onnx {

bool any_unknown(const Values& values) {
  return std::ranges::any_of(values,
                             [](const Value& one) { return std::holds_alternative<Unknown>(one); });
}

std::vector<Tensor> tensors_in(const Values& values) {
  std::vector<Tensor> tensors;
  for (const Value& value : values) {
    if (const auto* sequence = std::get_if<Sequence>(&value)) append(tensors, *sequence->tensors);
    if (const auto* tensor = std::get_if<Tensor>(&value)) tensors.push_back(*tensor);
    if (const auto* list = std::get_if<ops::Ragged>(&value))
      append(tensors, std::array{list->elements, list->views});
  }
  return tensors;
}

Values refilled(Values values, std::span<const Tensor> tensors) {
  for (Value& value : values) {
    const std::span own = tensors.first(tensors_in({value}).size());
    tensors = tensors.subspan(own.size());
    if (const auto* sequence = std::get_if<Sequence>(&value)) {
      value = make_sequence(sequence->type, {own.begin(), own.end()});
    } else if (const auto* list = std::get_if<ops::Ragged>(&value)) {
      value = ops::Ragged{own[0], own[1], list->shape};
    } else if (!own.empty()) {
      value = own[0];
    }
  }
  return values;
}

std::optional<ops::CommonShape> lasting_shape(const ops::Ragged& one, const ops::Ragged& other,
                                              int64_t first_id) {
  std::optional<ops::CommonShape> shape = ops::common_shape(one.shape, other.shape);
  for (size_t axis = 0; shape && axis < shape->size(); ++axis) {
    std::optional<Index>& size = (*shape)[axis];
    if (size && !is_older(*size, first_id)) size.reset();
  }
  return shape;
}

bool is_older(const Index& size, int64_t first_id) {
  return std::ranges::all_of(vars_in(size), [&](const Var& each) { return each.id() < first_id; });
}

std::string describe(const Value& value) {
  return match(
      value, [](Omitted) -> std::string { return "missing"; },
      [](EmptyOptional) -> std::string { return "an empty optional"; },
      [](Unknown) -> std::string { return "the result of an unsupported node"; },
      [](const Tensor& tensor) { return ops::type_of(tensor); },
      [](const Sequence& sequence) {
        return fmt::format("a sequence of {}, of length {}", to_string(sequence.type),
                           sequence.tensors->size());
      },
      [](const ops::Ragged& list) {
        return fmt::format("a sequence of {}", to_string(list.elements.type()));
      });
}

const Tensor& as_tensor(const Value& value, std::string_view role) {
  if (const auto* tensor = std::get_if<Tensor>(&value)) return *tensor;
  refuse("{} must be a tensor, but is {}; {}", role, describe(value),
         is_sequence(value) ? "make one of it with SequenceAt or ConcatFromSequence" : "give one");
}

Sequence make_sequence(DType type, std::vector<Tensor> tensors) {
  if (std::ssize(tensors) > kMostIterations) {
    refuse("a sequence may hold {} tensors, not {}; use one tensor with a further axis",
           kMostIterations, tensors.size());
  }
  for (const Tensor& tensor : tensors)
    ops::expect_type(tensor, type, "each tensor of the sequence");
  return {type, std::make_shared<const std::vector<Tensor>>(std::move(tensors))};
}

}  // namespace tilewright::onnx
