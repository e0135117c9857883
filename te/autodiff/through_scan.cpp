#include "te/autodiff/through_scan.h"

#include <unordered_map>

#include "ir/error.h"
#include "te/autodiff/differentiate.h"
#include "te/autodiff/new_stages.h"
#include "te/tensor.h"

namespace tilewright::autodiff {
namespace {

/// The steps as ordinary stages that read the finished scan.
struct Replay {
  /// The copy of a float carry.
  struct Previous {
    Buffer copy;
    Carry carry;
  };
  /// A float result, and the map that equals it.
  struct State {
    Buffer result;
    Buffer copy;
    size_t member;
  };

  /// The results that the forward pass did not keep.
  std::vector<Stage> further_results;
  std::vector<Stage> steps;
  std::vector<Previous> carries;
  std::vector<State> states;
};

Replay replay(const Program& program, const Recurrence& recurrence) {
  Replay replayed{.steps = closed_steps(program, recurrence)};
  replayed.further_results.assign(replayed.steps.begin() + std::ssize(recurrence),
                                  replayed.steps.end());
  std::unordered_map<Buffer, Buffer> copies;
  for (size_t i = 0; i < replayed.steps.size(); ++i) {
    Stage& stage = replayed.steps[i];
    const Buffer copy(stage.name() + "_again", stage.tensor.type(), stage.tensor.shape());
    const Carry* carry =
        i < recurrence.size() ? program.stages[recurrence[i]].as<Carry>() : nullptr;
    if (carry != nullptr && is_float(copy.type())) replayed.carries.push_back({copy, *carry});
    if (const auto* scan = stage.as<Scan>()) {
      if (is_float(copy.type())) replayed.states.push_back({stage.tensor, copy, scan->result});
      stage.definition = Map{scan->axes, scan->values[scan->result]};
    } else {
      copies.emplace(stage.tensor, copy);
    }
    stage = stage.with_loads([&](const Load& read) -> std::optional<Expr> {
      const auto found = copies.find(read.buffer);
      return found != copies.end() ? std::optional(load(found->second, read.indices))
                                   : std::nullopt;
    });
    stage.tensor = copy;
  }
  return replayed;
}

}  // namespace

std::vector<Buffer> operands_of(const Program& program, const Recurrence& recurrence) {
  std::vector<Buffer> operands;
  for (const size_t i : recurrence) {
    for (const Buffer& operand : program.stages[i].operands()) add_once(operands, operand);
  }
  for (const size_t i : recurrence) std::erase(operands, program.stages[i].tensor);
  return operands;
}

std::vector<Buffer> through_scan(const Program& program, const Recurrence& recurrence,
                                 const std::unordered_map<Buffer, Buffer>& gradients,
                                 const std::vector<Buffer>& wanted, std::vector<Stage>& stages) {
  const Stage& forward = program.stages[recurrence.back()];
  const Replay replayed = replay(program, recurrence);
  append(stages, replayed.further_results);
  append(stages, replayed.steps);
  Program steps{map_each(wanted, [](const Buffer& tensor) { return Stage{tensor, Input{}}; })};
  append(steps.stages, replayed.steps);

  const std::string name = "d_" + forward.name();
  const Shape& shape = forward.tensor.shape();
  // `later` has what each carry sends back to the step that it came from.
  const auto pull = [&](const std::vector<Buffer>& later, const std::vector<Buffer>& targets) {
    std::vector<Seed> seeds;
    for (const auto& [result, copy, member] : replayed.states) {
      const std::vector<Var> axes = make_axes(shape);
      std::optional<Expr> total;
      const auto add = [&](const Buffer& part) {
        const Expr element = load(part, as_indices(axes));
        total = total ? *total + element : element;
      };
      if (gradients.contains(result)) add(gradients.at(result));
      for (size_t i = 0; i < later.size(); ++i) {
        if (replayed.carries[i].carry.state == member) add(later[i]);
      }
      if (total) seeds.push_back({copy, add_stage(stages, name + "_total", Map{axes, *total})});
    }
    const Backward backward = differentiate(steps, seeds, targets);
    append(stages, backward.stages);
    return backward.gradients;
  };
  if (replayed.carries.empty()) return pull({}, wanted);

  Scan scan = *forward.as<Scan>();
  scan.axes = make_axes(shape);
  scan.id = next_id();
  scan.sense = scan.sense == Order::Ascending ? Order::Descending : Order::Ascending;
  const size_t first = stages.size();
  std::vector<Buffer> later;
  for (const auto& [copy, carry] : replayed.carries) {
    const Carry nothing{make_axes(shape), constant(copy.type(), 0), scan.id, later.size(),
                        carry.distance};
    later.push_back(add_stage(stages, name + "_later", nothing));
  }
  scan.values =
      map_each(pull(later, map_each(replayed.carries, std::mem_fn(&Replay::Previous::copy))),
               [&](const Buffer& back) { return load(back, as_indices(scan.axes)); });
  Program loop{{stages.begin() + static_cast<ptrdiff_t>(first), stages.end()}};
  scan.result = 0;
  loop.outputs = {add_stage(loop.stages, name + "_back", scan)};
  scan.free_axes = check_last_scan(without_dead_stages(loop));
  for (; scan.result < later.size(); ++scan.result) {
    add_stage(stages, name + "_back", scan);
    const Stage closed = close_loop(stages[first + scan.result], stages.back());
    later[scan.result] = add_stage(stages, closed.name(), closed.definition);
  }
  return pull(later, wanted);
}

}  // namespace tilewright::autodiff
