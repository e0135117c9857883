#include "frontends/onnx/value.h"

#include <algorithm>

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
  }
  return tensors;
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
      });
}

const Tensor& as_tensor(const Value& value, std::string_view role) {
  if (const auto* tensor = std::get_if<Tensor>(&value)) return *tensor;
  refuse("{} must be a tensor, but is {}; {}", role, describe(value),
         std::holds_alternative<Sequence>(value)
             ? "make one of it with SequenceAt or ConcatFromSequence"
             : "give one");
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
