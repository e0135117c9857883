#include "frontends/onnx/repetition.h"

#include <algorithm>

#include "frontends/input_file.h"
#include "frontends/onnx/limits.h"
#include "frontends/onnx/unroll.h"
#include "te/ops/slice.h"

namespace tilewright::onnx {

using Tensors = std::vector<Tensor>;

std::string iteration_name(int64_t i) { return fmt::format("in iteration {}", i); }

Values unroll_or_repeat(FlowCall& call, const std::function<Values(int64_t most)>& unroll,
                        const std::function<Values()>& repeat) {
  ModelBuilder& builder = call.builder();
  const ModelBuilder::Checkpoint start = builder.checkpoint();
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
  try {
    return repeat();
  } catch (const LimitError&) {
    throw;
  } catch (const UserError&) {
    builder.roll_back(start);
    if (auto results = try_to_unroll(kMostIterations)) return *results;
    throw;
  }
}

Tensors carried_tensors(std::span<const Value> values) {
  return map_each(values, [](const Value& value) {
    if (const auto* tensor = std::get_if<Tensor>(&value)) return *tensor;
    refuse(
        "the loop carries {}, so it must be unrolled, and have at most {} iterations; fix what "
        "its length depends on with --dim or --set",
        describe(value), kMostIterations);
  });
}

void check_output_count(const FileGraph& body, size_t carried) {
  if (body.outputs.size() >= carried) return;
  refuse("the body has {} outputs, but must hand {} on to the next iteration; add the others",
         body.outputs.size(), carried);
}

Iteration split_outputs(std::span<const Value> outputs, size_t count) {
  return {.carried = carried_tensors(outputs.first(count)),
          .scanned = map_each(outputs.subspan(count),
                              [](const Value& part) { return as_tensor(part, "a scan output"); })};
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
