// The operator Scan.
#include <algorithm>

#include "frontends/onnx/repetition.h"
#include "frontends/onnx/unroll.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "te/ops/generate.h"
#include "te/ops/slice.h"

namespace tilewright::onnx {
namespace {

using Tensors = std::vector<Tensor>;

/// An attribute with one number per tensor, by default 0.
std::vector<int64_t> per_tensor(FlowCall& call, const std::string& name, size_t count) {
  std::vector<int64_t> numbers = call.integers(name, std::vector<int64_t>(count));
  if (numbers.size() == count) return numbers;
  refuse("'{}' has {} numbers for {} tensors; give one for each", name, numbers.size(), count);
}

/// `kind` is "input" or "output".
std::vector<Direction> directions_of(FlowCall& call, const std::string& kind, size_t count) {
  const bool is_old = call.opset() < 9;
  std::vector<Direction> directions(count);
  if (is_old && kind == "output") return directions;
  const auto axes =
      is_old ? std::vector<int64_t>(count) : per_tensor(call, "scan_" + kind + "_axes", count);
  const auto reversed =
      per_tensor(call, is_old ? "directions" : "scan_" + kind + "_directions", count);
  for (size_t i = 0; i < count; ++i) directions[i] = {axes[i], reversed[i] != 0};
  return directions;
}

/// The size that all of `tensors` have, each along its own axis.
Index common_length(const FlowCall& call, const Tensors& tensors,
                    const std::vector<Direction>& directions, std::string_view role) {
  Shape lengths;
  for (size_t i = 0; i < tensors.size(); ++i)
    lengths.push_back(tensors[i].shape()[ops::resolve_axis(directions[i].axis, tensors[i].rank())]);
  const std::string message =
      fmt::format("{} differs between the inputs: {}; make it the same", role, to_string(lengths));
  for (const Index& length : lengths) {
    if (ops::certainly_differ(length, lengths.front())) throw UserError(message);
    call.builder().add_check(call.host().origin, {equal(length, lengths.front()), message});
  }
  return lengths.front();
}

/// Part `i` of `whole`. If it has no parts, zeros of their shape.
Tensor part_of(const Tensor& whole, const Direction& direction, const Index& i) {
  const int axis = ops::resolve_axis(direction.axis, whole.rank());
  Shape shape = whole.shape();
  if (shape[axis] != 0)
    return ops::take(whole, direction.is_reversed ? shape[axis] - 1 - i : i, axis);
  shape.erase(shape.begin() + axis);
  return ops::full(shape, Scalar::from_integer(whole.type(), 0));
}

/// A stack whose parts lie in order along its first axis, as `direction` wants them.
Tensor arranged(const Tensor& stack, const Direction& direction) {
  const int axis = ops::resolve_axis(direction.axis, stack.rank());
  if (axis == 0 && !direction.is_reversed) return stack;
  Shape shape = stack.shape();
  std::rotate(shape.begin(), shape.begin() + 1, shape.begin() + axis + 1);
  return compute("stack", shape, [&](ops::Point at) {
    std::rotate(at.begin(), at.begin() + axis, at.begin() + axis + 1);
    if (direction.is_reversed) at.front() = shape[axis] - 1 - at.front();
    return stack(at);
  });
}

/// `operands` are the first state, and then the tensors to scan.
Values scan_once(FlowCall& call, const Tensors& operands) {
  const int64_t count = call.integer("num_scan_inputs");
  if (count < 1 || count > std::ssize(operands)) {
    refuse("'num_scan_inputs' is {}; give a number from 1 to that of the operands, {}", count,
           operands.size());
  }
  const FileGraph& body = call.graph("body", operands.size());
  const Tensors first(operands.begin(), operands.end() - count);
  const Tensors scanned(operands.end() - count, operands.end());
  check_output_count(body, first.size());
  const std::vector<Direction> directions = directions_of(call, "input", count);
  const std::vector<Direction> stacks =
      directions_of(call, "output", body.outputs.size() - first.size());
  const Index length = common_length(call, scanned, directions, "the length of the scan");
  const auto inputs_at = [&](Values state, const Index& i) {
    for (int64_t k = 0; k < count; ++k)
      state.emplace_back(call.add(part_of(scanned[k], directions[k], i)));
    return state;
  };

  const auto unroll = [&](int64_t most) {
    if (!length.is_constant() || length.value() > most) throw NotUnrolled();
    Iterations iterations(body, {first.begin(), first.end()});
    for (int64_t i = 0; i < length.value(); ++i)
      iterations.advance(call.run(body, inputs_at(iterations.state(), i), iteration_name(i)));
    if (length == 0 && !stacks.empty())
      iterations.take_shapes_from(call.run(body, inputs_at(iterations.state(), 0), kDryRun));
    return std::move(iterations).finish(call, stacks);
  };
  const auto add_body = [&](const Index& i, const Values& carried) {
    return BodyResults{true, call.run(body, inputs_at(carried, i), "in the body")};
  };
  return unroll_or_repeat(call, unroll, [&] {
    Values results =
        add_loop_of_values(call, {.node = call.host().origin, .trips = length, .is_bounded = true},
                           {first.begin(), first.end()}, add_body);
    for (size_t i = 0; i < stacks.size(); ++i) {
      Value& stacked = results[first.size() + i];
      stacked = call.add(arranged(std::get<Tensor>(stacked), stacks[i]));
    }
    return results;
  });
}

Tensors tensors_from(FlowCall& call, size_t first) {
  Tensors tensors = {call.tensor(first)};
  for (const Value& operand : call.operands_from(first + 1))
    tensors.push_back(as_tensor(operand, "each operand"));
  return tensors;
}

/// In opset 8 every operand and result has a batch axis in front.
Values scan_batches(FlowCall& call) {
  if (is_given(call.operand(0))) {
    refuse("'sequence_lens' is not supported; leave it out, as opset 9 and later do");
  }
  const Tensors operands = tensors_from(call, 1);
  constexpr std::string_view kRole = "the batch size";
  const int64_t batch = call.number(
      common_length(call, operands, std::vector<Direction>(operands.size()), kRole), kRole);
  check_iterations(batch);
  if (batch == 0) refuse("the batch is empty; give it a size of 1 or more");
  std::vector<Tensors> results;
  for (int64_t i = 0; i < batch; ++i) {
    const Values ones = scan_once(
        call, call.add(map_each(operands, [&](const Tensor& x) { return part_of(x, {}, i); })));
    results.resize(ones.size());
    for (size_t k = 0; k < ones.size(); ++k)
      results[k].push_back(as_tensor(ones[k], "each result"));
  }
  return map_each(results, [&](const Tensors& parts) { return Value(call.add(stack(parts, 0))); });
}

Values convert_scan(FlowCall& call) {
  return call.opset() < 9 ? scan_batches(call) : scan_once(call, tensors_from(call, 0));
}

}  // namespace

FlowConverters scan_converters() { return {{"Scan", convert_scan}}; }

}  // namespace tilewright::onnx
