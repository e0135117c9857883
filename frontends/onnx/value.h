// What a name in an ONNX graph can stand for. Only tensors reach the compiled model: sequences and
// optionals exist while importing.
#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "te/tensor.h"

namespace tilewright::onnx {

/// An optional input that is left out.
struct Omitted {};

/// An optional that has an element is simply that element.
struct EmptyOptional {};

/// Comes from an unsupported node. The import goes on, to learn which other such nodes it reaches.
struct Unknown {};

struct Sequence {
  DType type;
  /// Shared, so that handing a sequence on takes constant time.
  std::shared_ptr<const std::vector<Tensor>> tensors;
};

using Value = std::variant<Omitted, EmptyOptional, Unknown, Tensor, Sequence>;
using Values = std::vector<Value>;

inline bool is_given(const Value& value) { return !std::holds_alternative<Omitted>(value); }
bool any_unknown(const Values& values);

/// The tensors that `values` are or hold, in order.
std::vector<Tensor> tensors_in(const Values& values);

/// "f32[2, 3]", "a sequence of f32, of length 4" and so on, for messages.
std::string describe(const Value& value);

/// Refuses any other kind of value. `role` names it in the message.
const Tensor& as_tensor(const Value& value, std::string_view role);

/// Refuses too many tensors, and any of another type.
Sequence make_sequence(DType type, std::vector<Tensor> tensors);

}  // namespace tilewright::onnx
