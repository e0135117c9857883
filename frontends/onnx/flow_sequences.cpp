// Sequences and optionals. A sequence takes no code while its length, and the positions in it, are
// known while importing.
#include <algorithm>

#include "frontends/onnx/limits.h"
#include "frontends/onnx/repetition.h"
#include "frontends/onnx/unroll.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "ir/prove.h"
#include "te/ops/dynamic_shapes.h"
#include "te/ops/slice.h"

namespace tilewright::onnx {
namespace {

using Tensors = std::vector<Tensor>;

constexpr std::string_view kPosition = "the position";

Values constant_result(const FlowCall& call, DType type, int64_t value) {
  return {call.add(constant_tensor("constant", Array::of_integers(type, {}, {value})))};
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

ops::Ragged open_sequence(FlowCall& call) {
  call.known_sequence(0);
  return std::get<ops::Ragged>(call.opened(call.operand(0)));
}

/// `position` from the front, if it and the sequence are known. It may be `beyond` past the last.
std::optional<int64_t> known_position(const std::optional<Sequence>& sequence, const Expr& position,
                                      int64_t beyond = 0) {
  const Index given = to_index(position);
  if (!sequence || !given.is_constant()) return std::nullopt;
  const int64_t length = std::ssize(*sequence->tensors);
  if (given.value() < -length || given.value() >= length + beyond) {
    refuse("the position {} is outside a sequence of length {}; correct it", given.value(), length);
  }
  return given.value() < 0 ? given.value() + length : given.value();
}

Expr position_in(FlowCall& call, size_t input, const Index& fallback) {
  return call.has_input(input) ? call.integer_value(call.operand(input), kPosition) : fallback;
}

Index length_of(const Value& sequence) {
  const auto* known = std::get_if<Sequence>(&sequence);
  return known != nullptr ? std::ssize(*known->tensors) : std::get<ops::Ragged>(sequence).length();
}

Values length(FlowCall& call) {
  call.known_sequence(0);
  return {call.add(compute("length", std::vector<Var>(), Expr(length_of(call.operand(0)))))};
}

Values element_at(FlowCall& call) {
  const std::optional<Sequence> sequence = call.known_sequence(0);
  const Expr position = call.integer_value(call.operand(1), kPosition);
  if (const auto known = known_position(sequence, position)) return {sequence->tensors->at(*known)};
  return {call.add(ops::ragged_at(open_sequence(call), position))};
}

Values insert(FlowCall& call) {
  const std::optional<Sequence> sequence = call.known_sequence(0);
  const Expr position = position_in(call, 2, length_of(call.operand(0)));
  const std::optional<int64_t> known = known_position(sequence, position, 1);
  if (!known) return {call.add(ops::ragged_insert(open_sequence(call), call.tensor(1), position))};
  Tensors tensors = *sequence->tensors;
  tensors.insert(tensors.begin() + *known, call.tensor(1));
  return {make_sequence(sequence->type, std::move(tensors))};
}

Values erase(FlowCall& call) {
  const std::optional<Sequence> sequence = call.known_sequence(0);
  if (length_of(call.operand(0)) == 0)
    refuse("the sequence is empty, so nothing can be erased; remove the node");
  const Expr position = position_in(call, 1, -1);
  const std::optional<int64_t> known = known_position(sequence, position);
  if (!known) return {call.add(ops::ragged_erase(open_sequence(call), position))};
  Tensors tensors = *sequence->tensors;
  tensors.erase(tensors.begin() + *known);
  return {make_sequence(sequence->type, std::move(tensors))};
}

/// Parts of the size `chunk`, of which the last may be smaller. Without one, the slices.
Value chunks_of(const FlowCall& call, const Tensor& x, int axis,
                const std::optional<Index>& chunk) {
  const Index step = chunk.value_or(1);
  if (prove_at_most(step, 0)) refuse("'split' is {}; give a size of 1 or more", to_string(step));
  const Index count = ceil_div(x.shape()[axis], step);
  if (!count.is_constant() || count.value() > kMostIterations)
    return call.add(ops::ragged_split(x, axis, chunk));
  Shape sizes(count.value(), step);
  if (count != 0) sizes.back() = x.shape()[axis] - step * (count - 1);
  Tensors parts = ops::split(x, sizes, axis);
  for (size_t i = 0; !chunk && i < parts.size(); ++i) parts[i] = ops::take(x, Index(i), axis);
  return make_sequence(x.type(), call.add(parts));
}

Values split(FlowCall& call) {
  const Tensor x = call.tensor(0);
  const int axis = ops::resolve_axis(call.integer("axis", 0), x.rank());
  const bool keeps_axis = call.flag("keepdims", true);
  if (!call.has_input(1))
    return {chunks_of(call, x, axis, keeps_axis ? std::optional<Index>(1) : std::nullopt)};
  const Tensor sizes = call.tensor(1);
  if (sizes.rank() == 0) {
    const Expr chunk = call.integer_value(sizes, "'split'");
    return {chunks_of(call, x, axis, ops::sizes_from("chunk", {chunk}).front())};
  }
  if (!call.builder().values_of(sizes)) {
    ops::Ragged parts = ops::ragged_split(x, axis, sizes);
    // PyTorch asks for slices by a vector of ones, and goes on to use their size in shapes.
    if (const std::optional<Scalar> size = call.builder().fill_of(sizes))
      parts.shape->at(axis) = size->integer();
    return {call.add(parts)};
  }
  const std::vector<Expr> values = call.values(1);
  check_iterations(std::ssize(values));
  const int64_t estimated = estimate(x.shape()[axis]) / std::max<int64_t>(std::ssize(values), 1);
  const Tensors parts = ops::split(x, ops::sizes_from("part", values, estimated), axis);
  return {make_sequence(x.type(), call.add(parts))};
}

Values concatenate(FlowCall& call) {
  const std::optional<Sequence> sequence = call.known_sequence(0);
  const int64_t axis = call.integer("axis");
  const bool is_new_axis = call.flag("new_axis");
  if (!sequence) return {call.add(ops::ragged_concat(open_sequence(call), axis, is_new_axis))};
  const Tensors& parts = *sequence->tensors;
  return {call.add(is_new_axis ? stack(parts, axis) : ops::concat(parts, axis))};
}

/// The body gets one tensor of each sequence, and any other operand whole.
class SequenceMap {
 public:
  explicit SequenceMap(FlowCall& call)
      : call_(call),
        operands_(call.operands_from(0)),
        body_(call.graph("body", operands_.size())),
        count_(length_of(operands_.front())) {
    for (const Value& operand : operands_) {
      if (!is_sequence(operand)) continue;
      const Index length = length_of(operand);
      const std::string message = fmt::format("the sequences have the lengths {} and {}",
                                              to_string(count_), to_string(length));
      if (ops::certainly_differ(count_, length)) refuse("{}; make them equal", message);
      call.builder().add_check(call.host().origin, {equal(count_, length), message});
    }
  }

  Values results() {
    const auto is_open = [](const Value& each) {
      return std::holds_alternative<ops::Ragged>(each);
    };
    return std::ranges::any_of(operands_, is_open) ? repeat() : unroll();
  }

 private:
  Tensors run(const Index& i, std::string_view context) {
    const Values inputs = map_each(operands_, [&](const Value& operand) -> Value {
      if (const auto* known = std::get_if<Sequence>(&operand)) return known->tensors->at(i.value());
      const auto* list = std::get_if<ops::Ragged>(&operand);
      return list != nullptr ? call_.add(ops::ragged_at(*list, i)) : operand;
    });
    return map_each(call_.run(body_, inputs, context),
                    [](const Value& each) { return as_tensor(each, "each output of the body"); });
  }

  Values unroll() {
    std::vector<Tensors> results(body_.outputs.size());
    for (int64_t i = 0; i < count_.value(); ++i) {
      const Tensors outputs = run(i, fmt::format("for element {}", i));
      for (size_t k = 0; k < outputs.size(); ++k) results[k].push_back(outputs[k]);
    }
    Values sequences;
    for (size_t k = 0; k < results.size(); ++k) {
      // With no element, only the declaration tells the type.
      const DType type =
          count_ != 0 ? results[k].front().type() : element_type(body_.outputs[k].type_code);
      sequences.emplace_back(make_sequence(type, std::move(results[k])));
    }
    return sequences;
  }

  Values repeat() {
    for (Value& operand : operands_) operand = call_.opened(operand);
    const Values empty = map_each(body_.outputs, [](const FilePort& port) -> Value {
      return make_sequence(element_type(port.type_code), {});
    });
    const auto add_body = [&](const Index& i, Values lists) {
      const Tensors outputs = run(i, "in the body");
      for (size_t k = 0; k < lists.size(); ++k) {
        const auto& list = std::get<ops::Ragged>(lists[k]);
        lists[k] = call_.add(ops::ragged_insert(list, outputs[k], list.length()));
      }
      return BodyResults{true, lists};
    };
    return add_loop_of_values(
        call_, {.node = call_.host().origin, .trips = count_, .is_bounded = true}, empty, add_body);
  }

  FlowCall& call_;
  Values operands_;
  const FileGraph& body_;
  Index count_;
};

Values map_sequences(FlowCall& call) {
  call.known_sequence(0);
  return SequenceMap(call).results();
}

bool holds_element(const Value& optional) {
  return std::holds_alternative<Tensor>(optional) || is_sequence(optional);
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
