// Sequences and optionals. Their lengths, and all positions in them, are known while importing.
#include "frontends/onnx/flow_call.h"
#include "frontends/onnx/unroll.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "ir/prove.h"
#include "te/ops/dynamic_shapes.h"
#include "te/ops/slice.h"

namespace tilewright::onnx {
namespace {

using Tensors = std::vector<Tensor>;

Values constant_result(const FlowCall& call, DType type, int64_t value) {
  return {call.add(constant_tensor("constant", Array::of_integers(type, {}, {value})))};
}

/// An input that counts from the end if it is negative, and may be at most `last`.
int64_t position_in(FlowCall& call, size_t input, int64_t length, int64_t last) {
  constexpr std::string_view kRole = "the position";
  const int64_t position = call.number_of(call.operand(input), kRole);
  if (position < -length || position > last) {
    refuse("the position {} is outside a sequence of length {}; correct it", position, length);
  }
  return position < 0 ? position + length : position;
}

Values empty_sequence(FlowCall& call) {
  const DType type = call.has_attribute("dtype") ? element_type(call.integer("dtype")) : DType::F32;
  return {make_sequence(type, {})};
}

Values construct(FlowCall& call) {
  const DType type = call.tensor(0).type();
  return {make_sequence(type, map_each(call.operands_from(0), [](const Value& operand) {
                          return as_tensor(operand, "each input");
                        }))};
}

Values length(FlowCall& call) {
  return constant_result(call, DType::I64, std::ssize(*call.sequence(0).tensors));
}

Values element_at(FlowCall& call) {
  const Sequence sequence = call.sequence(0);
  const int64_t count = std::ssize(*sequence.tensors);
  return {sequence.tensors->at(position_in(call, 1, count, count - 1))};
}

Values insert(FlowCall& call) {
  const Sequence sequence = call.sequence(0);
  Tensors tensors = *sequence.tensors;
  const int64_t count = std::ssize(tensors);
  const int64_t position = call.has_input(2) ? position_in(call, 2, count, count) : count;
  tensors.insert(tensors.begin() + position, call.tensor(1));
  return {make_sequence(sequence.type, std::move(tensors))};
}

Values erase(FlowCall& call) {
  const Sequence sequence = call.sequence(0);
  Tensors tensors = *sequence.tensors;
  const int64_t count = std::ssize(tensors);
  if (count == 0) refuse("the sequence is empty, so nothing can be erased; remove the node");
  tensors.erase(tensors.begin() +
                (call.has_input(1) ? position_in(call, 1, count, count - 1) : count - 1));
  return {make_sequence(sequence.type, std::move(tensors))};
}

/// Parts of the size `chunk`, of which the last may be smaller.
Shape chunks_of(const FlowCall& call, const Index& whole, const Index& chunk) {
  if (prove_at_most(chunk, 0)) refuse("'split' is {}; give a size of 1 or more", to_string(chunk));
  const int64_t count = call.number(ceil_div(whole, chunk), "the number of parts");
  check_iterations(count);
  Shape sizes(count, chunk);
  if (count > 0) sizes.back() = whole - chunk * (count - 1);
  return sizes;
}

Shape part_sizes(FlowCall& call, const Index& whole) {
  constexpr std::string_view kRole = "'split'";
  if (!call.has_input(1)) return chunks_of(call, whole, 1);
  if (call.tensor(1).rank() == 0) {
    const std::optional<Index> chunk = call.index_of(call.operand(1), kRole);
    return chunks_of(call, whole, chunk ? *chunk : call.number_of(call.operand(1), kRole));
  }
  const std::vector<Expr> sizes = call.values(1);
  check_iterations(std::ssize(sizes));
  return ops::sizes_from("part", sizes, estimate(whole) / std::max<int64_t>(std::ssize(sizes), 1));
}

Values split(FlowCall& call) {
  const Tensor x = call.tensor(0);
  const int axis = ops::resolve_axis(call.integer("axis", 0), x.rank());
  const Shape sizes = part_sizes(call, x.shape()[axis]);
  Tensors parts;
  if (call.flag("keepdims", true) || call.has_input(1)) {
    parts = ops::split(x, sizes, axis);
  } else {
    for (size_t i = 0; i < sizes.size(); ++i) parts.push_back(ops::take(x, Index(i), axis));
  }
  return {make_sequence(x.type(), call.add(parts))};
}

Values concatenate(FlowCall& call) {
  const Tensors parts = *call.sequence(0).tensors;
  const int64_t axis = call.integer("axis");
  return {call.add(call.flag("new_axis") ? stack(parts, axis) : ops::concat(parts, axis))};
}

/// The body gets one tensor of each sequence, and any other operand whole.
Values map_sequences(FlowCall& call) {
  const size_t count = call.sequence(0).tensors->size();
  const Values operands = call.operands_from(0);
  const FileGraph& body = call.graph("body", operands.size());
  std::vector<Tensors> results(body.outputs.size());
  for (size_t i = 0; i < count; ++i) {
    const Values inputs = map_each(operands, [&](const Value& operand) -> Value {
      const auto* sequence = std::get_if<Sequence>(&operand);
      if (sequence == nullptr) return operand;
      if (sequence->tensors->size() == count) return sequence->tensors->at(i);
      refuse("the sequences have the lengths {} and {}; make them equal", count,
             sequence->tensors->size());
    });
    const Values outputs = call.run(body, inputs, fmt::format("for element {}", i));
    for (size_t k = 0; k < outputs.size(); ++k) {
      results[k].push_back(as_tensor(outputs[k], "each output of the body"));
    }
  }
  Values sequences;
  for (size_t k = 0; k < results.size(); ++k) {
    // With no element, only the declaration tells the type.
    const DType type =
        count > 0 ? results[k].front().type() : element_type(body.outputs[k].type_code);
    sequences.emplace_back(make_sequence(type, std::move(results[k])));
  }
  return sequences;
}

bool holds_element(const Value& optional) {
  return std::holds_alternative<Tensor>(optional) || std::holds_alternative<Sequence>(optional);
}

Values wrap_in_optional(FlowCall& call) {
  call.ignore("type");
  return {holds_element(call.operand(0)) ? call.operand(0) : EmptyOptional()};
}

Values has_element(FlowCall& call) {
  return constant_result(call, DType::Bool, holds_element(call.operand(0)) ? 1 : 0);
}

Values get_element(FlowCall& call) {
  if (holds_element(call.operand(0))) return {call.operand(0)};
  refuse("the optional is empty; test it with OptionalHasElement first");
}

}  // namespace

FlowConverters sequence_converters() {
  return {
      {"ConcatFromSequence", concatenate}, {"Optional", wrap_in_optional},
      {"OptionalGetElement", get_element}, {"OptionalHasElement", has_element},
      {"SequenceAt", element_at},          {"SequenceConstruct", construct},
      {"SequenceEmpty", empty_sequence},   {"SequenceErase", erase},
      {"SequenceInsert", insert},          {"SequenceLength", length},
      {"SequenceMap", map_sequences},      {"SplitToSequence", split},
  };
}

}  // namespace tilewright::onnx
