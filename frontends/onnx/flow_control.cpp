// If, Loop and Scan. The branch that is taken is imported in place, and a loop is unrolled.
#include <algorithm>

#include "frontends/input_file.h"
#include "frontends/onnx/flow_call.h"
#include "frontends/onnx/unroll.h"
#include "ir/prove.h"
#include "te/ops/generate.h"
#include "te/ops/slice.h"

namespace tilewright::onnx {
namespace {

using Tensors = std::vector<Tensor>;

constexpr std::string_view kDryRun = "in the body, which never runs but gives the results' shapes";

std::string iteration_name(int64_t i) { return fmt::format("in iteration {}", i); }

Values choose_branch(FlowCall& call) {
  const FileGraph& then_branch = call.graph("then_branch", 0);
  const FileGraph& else_branch = call.graph("else_branch", 0);
  if (call.truth_of(call.operand(0), "the condition"))
    return call.run(then_branch, {}, "in 'then_branch'");
  return call.run(else_branch, {}, "in 'else_branch'");
}

/// Where the parts of a scan input or output lie.
struct Direction {
  int64_t axis = 0;
  bool is_reversed = false;
};

/// The outputs of a body, iteration after iteration: first its state, then parts to be stacked.
class Iterations {
 public:
  Iterations(const FileGraph& body, Values state) : state_(std::move(state)) {
    if (body.outputs.size() < state_.size()) {
      refuse("the body has {} outputs, but must hand {} on to the next iteration; add the others",
             body.outputs.size(), state_.size());
    }
    parts_.resize(body.outputs.size() - state_.size());
  }

  [[nodiscard]] const Values& state() const { return state_; }
  [[nodiscard]] size_t stack_count() const { return parts_.size(); }

  void advance(const Values& outputs) {
    for (size_t i = 0; i < state_.size(); ++i) {
      const auto* before = std::get_if<Tensor>(&state_[i]);
      const std::string role = fmt::format("output {} of the body, like its first value,", i);
      if (before != nullptr && !std::holds_alternative<EmptyOptional>(outputs[i])) {
        ops::expect_type(as_tensor(outputs[i], role), before->type(), role);
      }
      state_[i] = outputs[i];
    }
    add_parts(outputs);
  }

  /// In place of all iterations: the stacks are empty, but of parts like these.
  void take_shapes_from(const Values& outputs) {
    add_parts(outputs);
    is_empty_ = true;
  }

  /// The last state, and then the stacks.
  Values finish(const FlowCall& call, const std::vector<Direction>& directions) && {
    for (size_t i = 0; i < parts_.size(); ++i) {
      const auto [axis, is_reversed] = directions[i];
      if (is_reversed) std::ranges::reverse(parts_[i]);
      const Tensor all =
          in_context(fmt::format("scan output {}", i), [&] { return stack(parts_[i], axis); });
      state_.emplace_back(call.add(is_empty_ ? ops::slice(all, {{axis, 0, 0}}) : all));
    }
    return std::move(state_);
  }

 private:
  void add_parts(const Values& outputs) {
    for (size_t i = 0; i < parts_.size(); ++i) {
      parts_[i].push_back(as_tensor(outputs[state_.size() + i], "a scan output"));
    }
  }

  Values state_;
  std::vector<Tensors> parts_;
  bool is_empty_ = false;
};

/// A scalar, or a list of one element if that is what the body's input declares.
Tensor scalar_for(const FlowCall& call, const FilePort& port, DType type, int64_t value) {
  std::vector<int64_t> dims;
  if (port.shape && port.shape->size() == 1) dims.push_back(1);
  return call.add(constant_tensor("constant", Array::of_integers(type, dims, {value})));
}

bool is_given(const Value& value) { return !std::holds_alternative<Omitted>(value); }

/// The condition is the first part of the state. It counts only if the node has that input.
Values unroll_loop(FlowCall& call) {
  constexpr std::string_view kTrips = "the trip count";
  const bool has_trips = is_given(call.operand(0));
  const bool has_condition = is_given(call.operand(1));
  if (!has_trips && !has_condition) refuse("it never ends; give a trip count or a condition");
  const std::optional<Index> trips =
      has_trips ? call.index_of(call.operand(0), kTrips) : std::nullopt;

  Values first_state = call.operands_from(2);
  const FileGraph& body = call.graph("body", first_state.size() + 2);
  first_state.insert(first_state.begin(), has_condition
                                              ? call.operand(1)
                                              : scalar_for(call, body.inputs[1], DType::Bool, 1));
  Iterations iterations(body, std::move(first_state));

  const auto reaches = [&](int64_t i) {
    if (trips && prove_at_most(*trips, i)) return false;
    if (has_condition && !call.truth_of(iterations.state().front(), "the condition")) return false;
    return !has_trips || (trips && prove_at_most(i + 1, *trips)) || i < call.number(trips, kTrips);
  };
  const auto inputs_at = [&](int64_t i) {
    Values inputs = {scalar_for(call, body.inputs[0], DType::I64, i)};
    append(inputs, iterations.state());
    return inputs;
  };
  int64_t count = 0;
  for (; reaches(count); ++count) {
    check_iterations(count + 1);
    iterations.advance(call.run(body, inputs_at(count), iteration_name(count)));
  }
  const std::vector<Direction> directions(iterations.stack_count());
  if (count == 0 && !directions.empty())
    iterations.take_shapes_from(call.run(body, inputs_at(0), kDryRun));
  Values results = std::move(iterations).finish(call, directions);
  results.erase(results.begin());
  return results;
}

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
int64_t common_length(const FlowCall& call, const Tensors& tensors,
                      const std::vector<Direction>& directions, std::string_view role) {
  std::vector<int64_t> lengths;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const int axis = ops::resolve_axis(directions[i].axis, tensors[i].rank());
    lengths.push_back(call.number(tensors[i].shape()[axis], role));
  }
  if (std::ranges::min(lengths) != std::ranges::max(lengths)) {
    refuse("{} differs between the inputs: {}; make it the same", role, ops::list_text(lengths));
  }
  check_iterations(lengths.front());
  return lengths.front();
}

/// Part `i` of `whole`. If it has no parts, zeros of their shape.
Tensor part_of(const Tensor& whole, const Direction& direction, int64_t i) {
  const int axis = ops::resolve_axis(direction.axis, whole.rank());
  Shape shape = whole.shape();
  if (shape[axis] != 0)
    return ops::take(whole, direction.is_reversed ? shape[axis] - 1 - i : Index(i), axis);
  shape.erase(shape.begin() + axis);
  return ops::full(shape, Scalar::from_integer(whole.type(), 0));
}

/// `operands` are the first state, and then the tensors to scan.
Values scan_once(FlowCall& call, const Tensors& operands) {
  const int64_t count = call.integer("num_scan_inputs");
  if (count < 1 || count > std::ssize(operands)) {
    refuse("'num_scan_inputs' is {}; give a number from 1 to that of the operands, {}", count,
           operands.size());
  }
  const FileGraph& body = call.graph("body", operands.size());
  const Tensors scanned(operands.end() - count, operands.end());
  const std::vector<Direction> directions = directions_of(call, "input", count);
  const int64_t length = common_length(call, scanned, directions, "the length of the scan");

  Iterations iterations(body, {operands.begin(), operands.end() - count});
  const auto inputs_at = [&](int64_t i) {
    Values inputs = iterations.state();
    for (int64_t k = 0; k < count; ++k)
      inputs.emplace_back(call.add(part_of(scanned[k], directions[k], i)));
    return inputs;
  };
  for (int64_t i = 0; i < length; ++i)
    iterations.advance(call.run(body, inputs_at(i), iteration_name(i)));
  const std::vector<Direction> stacks = directions_of(call, "output", iterations.stack_count());
  if (length == 0 && !stacks.empty())
    iterations.take_shapes_from(call.run(body, inputs_at(0), kDryRun));
  return std::move(iterations).finish(call, stacks);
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
  const int64_t batch =
      common_length(call, operands, std::vector<Direction>(operands.size()), "the batch size");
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

Values unroll_scan(FlowCall& call) {
  return call.opset() < 9 ? scan_batches(call) : scan_once(call, tensors_from(call, 0));
}

}  // namespace

FlowConverters control_flow_converters() {
  return {{"If", choose_branch}, {"Loop", unroll_loop}, {"Scan", unroll_scan}};
}

}  // namespace tilewright::onnx
