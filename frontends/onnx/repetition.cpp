#include "frontends/onnx/repetition.h"

#include <algorithm>

#include "frontends/input_file.h"
#include "frontends/onnx/limits.h"
#include "frontends/onnx/unroll.h"
#include "te/ops/slice.h"

namespace tilewright::onnx {

namespace {

using Tensors = std::vector<Tensor>;

bool has_older_shape(const Tensor& tensor, int64_t first_id) {
  return std::ranges::all_of(tensor.shape(),
                             [&](const Index& size) { return is_older(size, first_id); });
}

/// Whether unrolling might tell more of a loop's result.
bool is_open(const Value& result, int64_t first_id) {
  const auto* tensor = std::get_if<Tensor>(&result);
  return tensor == nullptr || !has_older_shape(*tensor, first_id) ||
         ModelBuilder::can_hold_sizes(tensor->buffer());
}

/// `result`, with the value or the shape that it has in the unrolled loop.
Tensor with_hindsight(const FlowCall& call, const Tensor& result, const Tensor& unrolled,
                      int64_t first_id) {
  if (call.builder().value_of(unrolled)) return unrolled;
  if (has_older_shape(result, first_id) || !has_older_shape(unrolled, first_id)) return result;
  return call.add(ops::conform(result, unrolled.shape(), "the loop's result"));
}

/// Refuses what a call cannot carry from one iteration to the next.
Value carried_form(const FlowCall& call, const Value& value) {
  if (is_sequence(value) || std::holds_alternative<Tensor>(value)) return call.opened(value);
  refuse(
      "the loop carries {}, so it must be unrolled, and have at most {} iterations; fix what its "
      "length depends on with --dim or --set",
      describe(value), kMostIterations);
}

/// Makes `carried` hold `next` too, and returns whether that has changed it.
bool widen(Value& carried, const Value& next, int64_t first_id) {
  if (carried.index() != next.index()) {
    refuse("the body turns {} into {}, but it must keep its kind", describe(carried),
           describe(next));
  }
  auto* list = std::get_if<ops::Ragged>(&carried);
  if (list == nullptr) return false;
  const auto wider = lasting_shape(*list, std::get<ops::Ragged>(next), first_id);
  return std::exchange(list->shape, wider) != wider;
}

}  // namespace

std::string iteration_name(int64_t i) { return fmt::format("in iteration {}", i); }

Values unroll_or_repeat(FlowCall& call, const std::function<Values(int64_t most)>& unroll,
                        const std::function<Values()>& repeat) {
  ModelBuilder& builder = call.builder();
  const ModelBuilder::Checkpoint start = builder.checkpoint();
  const int64_t first_id = next_id();
  const auto try_to_unroll = [&](int64_t most) -> std::optional<Values> {
    try {
      return unroll(most);
    } catch (const NotUnrolled&) {
      builder.roll_back(start);
      return std::nullopt;
    }
  };
  const bool is_eager = call.host().prefers_unrolling;
  if (auto results = try_to_unroll(is_eager ? kMostIterations : kFewIterations)) return *results;
  call.host().leave_undecided();
  Values results;
  try {
    results = repeat();
  } catch (const LimitError&) {
    throw;
  } catch (const UserError&) {
    builder.roll_back(start);
    if (auto unrolled = try_to_unroll(kMostIterations)) return *unrolled;
    throw;
  }
  if (std::ranges::none_of(results, [&](const Value& each) { return is_open(each, first_id); }))
    return results;

  const ModelBuilder::Checkpoint end = builder.checkpoint();
  std::optional<Values> unrolled;
  call.host().rehearse([&] {
    try {
      unrolled = unroll(kMostIterations);
    } catch (const NotUnrolled&) {
      unrolled.reset();
    }
  });
  const bool has_sequence = unrolled && std::ranges::any_of(*unrolled, is_sequence);
  builder.roll_back(has_sequence ? start : end);
  if (has_sequence) return unroll(kMostIterations);
  for (size_t i = 0; unrolled && i < results.size(); ++i) {
    results[i] = with_hindsight(call, std::get<Tensor>(results[i]),
                                as_tensor(unrolled->at(i), "each result"), first_id);
  }
  return results;
}

void check_output_count(const FileGraph& body, size_t carried) {
  if (body.outputs.size() >= carried) return;
  refuse("the body has {} outputs, but must hand {} on to the next iteration; add the others",
         body.outputs.size(), carried);
}

Values add_loop_of_values(FlowCall& call, Loop loop, const Values& first,
                          const std::function<BodyResults(const Index&, const Values&)>& body) {
  const auto to_carry = [&](const Value& value) { return carried_form(call, value); };
  Values carried = map_each(first, to_carry);
  const int64_t first_id = next_id();
  bool is_wider = false;
  loop.carried = tensors_in(carried);
  loop.body = [&](const Index& i, const Tensors& tensors) {
    const BodyResults results = body(i, refilled(carried, tensors));
    const std::span outputs(results.values);
    const Values next = map_each(outputs.first(carried.size()), to_carry);
    for (size_t k = 0; k < next.size(); ++k) is_wider |= widen(carried[k], next[k], first_id);
    const auto scanned = [](const Value& part) { return as_tensor(part, "a scan output"); };
    return Iteration{results.goes_on, tensors_in(next),
                     map_each(outputs.subspan(carried.size()), scanned)};
  };
  for (const ModelBuilder::Checkpoint start = call.builder().checkpoint();;) {
    const Tensors tensors = add_loop(call.builder(), loop);
    if (std::exchange(is_wider, false)) {
      call.builder().roll_back(start);
      continue;
    }
    Values results = refilled(carried, tensors);
    append(results, std::span(tensors).subspan(loop.carried.size()));
    return results;
  }
}

Iterations::Iterations(const FileGraph& body, Values state) : state_(std::move(state)) {
  check_output_count(body, state_.size());
  parts_.resize(body.outputs.size() - state_.size());
}

void Iterations::advance(const Values& outputs) {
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

void Iterations::take_shapes_from(const Values& outputs) {
  add_parts(outputs);
  is_empty_ = true;
}

Values Iterations::finish(const FlowCall& call, const std::vector<Direction>& directions) && {
  for (size_t i = 0; i < parts_.size(); ++i) {
    const auto [axis, is_reversed] = directions[i];
    if (is_reversed) std::ranges::reverse(parts_[i]);
    const Tensor all =
        in_context(fmt::format("scan output {}", i), [&] { return stack(parts_[i], axis); });
    state_.emplace_back(call.add(is_empty_ ? ops::slice(all, {{axis, 0, 0}}) : all));
  }
  return std::move(state_);
}

void Iterations::add_parts(const Values& outputs) {
  for (size_t i = 0; i < parts_.size(); ++i) {
    parts_[i].push_back(as_tensor(outputs[state_.size() + i], "a scan output"));
  }
}

}  // namespace tilewright::onnx
