#include "te/autodiff/through_scan.h"

#include <unordered_map>

#include "ir/error.h"
#include "te/autodiff/differentiate.h"
#include "te/autodiff/new_stages.h"
#include "te/tensor.h"

namespace tilewright::autodiff {
namespace {

/// The steps as ordinary stages that read the finished scan. The last one equals the scan.
std::vector<Stage> replay(const Program& program, const Recurrence& recurrence) {
  std::vector<Stage> stages = closed_steps(program, recurrence);
  stages.back().definition = Map{stages.back().axes(), stages.back().values().front()};
  std::unordered_map<Buffer, Buffer> copies;
  for (Stage& stage : stages) {
    stage = stage.with_loads([&](const Load& read) -> std::optional<Expr> {
      const auto copy = copies.find(read.buffer);
      return copy != copies.end() ? std::optional(load(copy->second, read.indices)) : std::nullopt;
    });
    const Buffer copy(stage.name() + "_again", stage.tensor.type(), stage.tensor.shape());
    copies.emplace(std::exchange(stage.tensor, copy), copy);
  }
  return stages;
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
                                 const Buffer& gradient, const std::vector<Buffer>& wanted,
                                 std::vector<Stage>& stages) {
  const Stage& forward = program.stages[recurrence.back()];
  if (forward.values().size() > 1) {
    refuse(
        "{} is a scan with several states, which has no gradient; put the states side by side "
        "in one tensor",
        quote(forward.name()));
  }
  const std::vector<Stage> steps = replay(program, recurrence);
  append(stages, steps);
  Program replayed{map_each(wanted, [](const Buffer& tensor) { return Stage{tensor, Input{}}; })};
  append(replayed.stages, steps);

  const std::string name = "d_" + forward.name();
  const auto pull = [&](const Buffer& later, const std::vector<Buffer>& targets) {
    const std::vector<Var> axes = make_axes(gradient.shape());
    const Expr total = load(gradient, as_indices(axes)) + load(later, as_indices(axes));
    const Seed seed{steps.back().tensor, add_stage(stages, name + "_total", Map{axes, total})};
    const Backward backward = differentiate(replayed, {seed}, targets);
    append(stages, backward.stages);
    return backward.gradients;
  };

  const size_t first = stages.size();
  const Carry nothing{make_axes(gradient.shape()), constant(gradient.type(), 0), next_id()};
  const Buffer back = pull(add_stage(stages, name + "_later", nothing), {steps.front().tensor})[0];
  Scan scan = *forward.as<Scan>();
  scan.axes = make_axes(gradient.shape());
  scan.values = {load(back, as_indices(scan.axes))};
  scan.id = nothing.scan;
  scan.sense = scan.sense == Order::Ascending ? Order::Descending : Order::Ascending;
  add_stage(stages, name + "_back", scan);
  const Program loop{{stages.begin() + static_cast<ptrdiff_t>(first), stages.end()},
                     {stages.back().tensor}};
  std::get<Scan>(stages.back().definition).free_axes = check_last_scan(without_dead_stages(loop));

  const Stage later = close_loop(stages[first], stages.back());
  return pull(add_stage(stages, later.name(), later.definition), wanted);
}

}  // namespace tilewright::autodiff
