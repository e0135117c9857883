// The operator Loop.
#include <algorithm>

#include "frontends/onnx/limits.h"
#include "frontends/onnx/repetition.h"
#include "ir/error.h"
#include "ir/prove.h"
#include "te/ops/operands.h"

namespace tilewright::onnx {
namespace {

/// A scalar, or a list of one element if that is what the body's input declares.
Tensor scalar_for(const FlowCall& call, const FilePort& port, const Expr& value) {
  const Shape shape(port.shape && port.shape->size() == 1 ? 1 : 0, 1);
  return call.add(compute("constant", make_axes(shape), value));
}

/// The body's condition counts only if the node has that input.
class LoopNode {
 public:
  explicit LoopNode(FlowCall& call)
      : call_(call),
        builder_(call.builder()),
        trips_(call.operand(0)),
        condition_(call.operand(1)),
        first_state_(call.operands_from(2)),
        body_(call.graph("body", first_state_.size() + 2)) {
    if (!is_given(trips_) && !is_given(condition_))
      refuse("it never ends; give a trip count or a condition");
    check_output_count(body_, first_state_.size() + 1);
  }

  /// The condition is the first part of the state. Constants fold for as long as they may.
  Values unroll(int64_t most) {
    Values first = first_state_;
    first.insert(first.begin(),
                 is_given(condition_) ? condition_ : scalar_for(call_, body_.inputs[1], true));
    Iterations iterations(body_, std::move(first));
    const auto inputs_at = [&](int64_t i) {
      Values inputs = {scalar_for(call_, body_.inputs[0], Index(i))};
      append(inputs, iterations.state());
      return inputs;
    };
    int64_t count = 0;
    for (bool is_constant = true; reaches(count, iterations.state().front()); ++count) {
      if (count >= (is_constant ? kMostIterations : most)) throw NotUnrolled();
      const Values outputs = call_.run(body_, inputs_at(count), iteration_name(count));
      is_constant = std::ranges::all_of(outputs, [&](const Value& each) { return is_known(each); });
      iterations.advance(outputs);
      if (!is_constant && is_surely_longer(most)) throw NotUnrolled();
    }
    const std::vector<Direction> directions(iterations.stack_count());
    if (count == 0 && !directions.empty())
      iterations.take_shapes_from(call_.run(body_, inputs_at(0), kDryRun));
    Values results = std::move(iterations).finish(call_, directions);
    results.erase(results.begin());
    return results;
  }

  Values repeat() {
    const auto add_body = [&](const Index& i, const Values& carried) {
      Values inputs = {scalar_for(call_, body_.inputs[0], i),
                       scalar_for(call_, body_.inputs[1], true)};
      append(inputs, carried);
      const Values outputs = call_.run(body_, inputs, "in the body");
      return BodyResults{condition_of(outputs.front()), {outputs.begin() + 1, outputs.end()}};
    };
    return add_loop_of_values(call_, {call_.host().origin, trip_count(), condition_of(condition_)},
                              first_state_, add_body);
  }

 private:
  static constexpr std::string_view kTrips = "the trip count";
  static constexpr std::string_view kCondition = "the condition";

  bool is_known(const Value& value) {
    const auto* tensor = std::get_if<Tensor>(&value);
    return tensor != nullptr && builder_.value_of(*tensor).has_value();
  }

  std::optional<Index> known_trips() {
    return is_given(trips_) ? call_.index_of(trips_, kTrips) : std::nullopt;
  }

  bool is_surely_longer(int64_t most) {
    const std::optional<Index> trips = known_trips();
    return trips && prove_at_most(most + 1, *trips) &&
           (!is_given(condition_) || !prove_at_most(ops::kBeyondAnyAxis, *trips));
  }

  /// Whether iteration `i` runs, which must be known.
  bool reaches(int64_t i, const Value& flag) {
    const std::optional<Index> trips = known_trips();
    if (trips && prove_at_most(*trips, i)) return false;
    const std::optional<Expr> goes_on =
        is_given(condition_) ? builder_.known_condition(FlowCall::flag_of(flag, kCondition)) : true;
    if (goes_on && goes_on->is(0)) return false;
    if (goes_on && goes_on->is(1) && (!is_given(trips_) || (trips && prove_at_most(i + 1, *trips))))
      return true;
    throw NotUnrolled();
  }

  std::optional<Index> trip_count() {
    if (!is_given(trips_)) return std::nullopt;
    if (std::optional<Index> known = known_trips()) return known;
    const Expr value = call_.integer_value(trips_, kTrips);
    return builder_.decide(call_.host().origin, "trips", max(value, 0), kFewIterations);
  }

  Expr condition_of(const Value& flag) {
    if (!is_given(condition_)) return true;
    return builder_.condition_of(call_.host().origin, FlowCall::flag_of(flag, kCondition));
  }

  FlowCall& call_;
  ModelBuilder& builder_;
  Value trips_;
  Value condition_;
  Values first_state_;
  const FileGraph& body_;
};

Values convert_loop(FlowCall& call) {
  LoopNode loop(call);
  return unroll_or_repeat(
      call, [&](int64_t most) { return loop.unroll(most); }, [&] { return loop.repeat(); });
}

}  // namespace

FlowConverters loop_converters() { return {{"Loop", convert_loop}}; }

}  // namespace tilewright::onnx
