// What a name in an ONNX graph can stand for. Only tensors reach the compiled model: a sequence
// exists while importing, or else becomes the two tensors of an ops::Ragged.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "te/ops/ragged.h"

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

using Value = std::variant<Omitted, EmptyOptional, Unknown, Tensor, Sequence, ops::Ragged>;
using Values = std::vector<Value>;

inline bool is_given(const Value& value) { return !std::holds_alternative<Omitted>(value); }
inline bool is_sequence(const Value& value) {
  return std::holds_alternative<Sequence>(value) || std::holds_alternative<ops::Ragged>(value);
}
bool any_unknown(const Values& values);

/// The tensors that `values` are or hold, in order.
std::vector<Tensor> tensors_in(const Values& values);
/// `values`, with `tensors` in the place of their own.
Values refilled(Values values, std::span<const Tensor> tensors);

/// What the members of two sequences have in common, in sizes that are older than `first_id`.
std::optional<ops::CommonShape> lasting_shape(const ops::Ragged& one, const ops::Ragged& other,
                                              int64_t first_id);
/// Whether `size` uses only symbols that were made before `first_id`.
bool is_older(const Index& size, int64_t first_id);

/// "f32[2, 3]", "a sequence of f32, of length 4" and so on, for messages.
std::string describe(const Value& value);

/// Refuses any other kind of value. `role` names it in the message.
const Tensor& as_tensor(const Value& value, std::string_view role);

/// Refuses too many tensors, and any of another type.
Sequence make_sequence(DType type, std::vector<Tensor> tensors);

}  // namespace tilewright::onnx
