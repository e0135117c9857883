#include "te/recurrence.h"

#include <algorithm>
#include <unordered_map>

#include "ir/error.h"

namespace tilewright {
namespace {

/// A stage of the recurrence that reads another anywhere but at its own position along `axis`.
const Stage* find_crossing(const Program& program, const Recurrence& recurrence, size_t axis) {
  const auto members = map_each(recurrence, [&](size_t i) { return program.stages[i].tensor; });
  for (const size_t position : recurrence) {
    const Stage& stage = program.stages[position];
    const std::vector<Var> axes = stage.axes();
    if (axis >= axes.size() || axes[axis].extent() != members.back().shape()[axis]) return &stage;
    for (const Load& read : stage.reads()) {
      if (contains(members, read.buffer) && read.indices[axis] != axes[axis]) return &stage;
    }
  }
  return nullptr;
}

}  // namespace

std::vector<Recurrence> find_recurrences(const Program& program) {
  std::vector<Recurrence> found;
  std::unordered_map<Buffer, size_t> inside;  // Which of them a stage belongs to.
  const auto refuse_outside_read = [](const Buffer& tensor) {
    refuse(
        "{} belongs to the step of a scan, and is read outside it or in another scan; make it a "
        "part of the state, and read the scan's result",
        quote(tensor.name()));
  };
  const auto is_result = [&](const Stage& stage, const Recurrence& of) {
    const auto* scan = stage.as<Scan>();
    return scan != nullptr && scan->id == program.stages[of.front()].as<Carry>()->scan;
  };
  const auto is_closed = [&](const Recurrence& recurrence) {
    return is_result(program.stages[recurrence.back()], recurrence);
  };

  for (size_t position = 0; position < program.stages.size(); ++position) {
    const Stage& stage = program.stages[position];
    std::optional<size_t> own;
    if (const auto* carry = stage.as<Carry>()) {
      const auto is_own = [&](const Recurrence& each) {
        return !is_closed(each) && program.stages[each.front()].as<Carry>()->scan == carry->scan;
      };
      own = std::ranges::find_if(found, is_own) - found.begin();
      if (own == found.size()) found.push_back({position});
    }
    for (const Buffer& operand : inside.empty() ? std::vector<Buffer>{} : stage.operands()) {
      const auto member = inside.find(operand);
      if (member == inside.end()) continue;
      const Recurrence& source = found[member->second];
      if ((is_closed(source) && !is_result(stage, source)) || (own && own != member->second)) {
        refuse_outside_read(operand);
      }
      own = member->second;
    }
    if (!own) continue;
    add_once(found[*own], position);
    if (!is_result(stage, found[*own])) inside.emplace(stage.tensor, *own);
  }
  for (const Buffer& output : program.outputs) {
    if (inside.contains(output)) refuse_outside_read(output);
  }
  // Nothing needs a carry that no scan reads.
  std::erase_if(found, [&](const Recurrence& each) { return !is_closed(each); });
  return found;
}

std::vector<size_t> check_last_scan(const Program& program) {
  const Stage& last = program.stages.back();
  const std::vector<Recurrence> all = find_recurrences(program);
  const auto own = std::ranges::find(all, program.stages.size() - 1,
                                     [](const Recurrence& each) { return each.back(); });
  const Recurrence recurrence = own != all.end() ? *own : Recurrence{program.stages.size() - 1};
  for (size_t i = 1; i + 1 < recurrence.size(); ++i) {
    const Stage& stage = program.stages[recurrence[i]];
    if ((stage.is_piecewise() && !stage.defines_size) || stage.as<Carry>() != nullptr) continue;
    refuse("{} is {}, but the step of {} can hold only maps and reductions", quote(stage.name()),
           stage.defines_size ? "a size" : stage.describe_kind(), quote(last.name()));
  }
  const size_t step = last.as<Scan>()->step;
  if (const Stage* stage = find_crossing(program, recurrence, step)) {
    refuse(
        "{} must have the steps of {} on its axis {}, and read the state only at its own step; to "
        "look further back, keep more in the state",
        quote(stage->name()), quote(last.name()), step);
  }
  std::vector<size_t> free;
  for (size_t axis = 0; axis < last.axes().size(); ++axis) {
    if (axis != step && find_crossing(program, recurrence, axis) == nullptr) free.push_back(axis);
  }
  return free;
}

Stage close_loop(const Stage& carry, const Stage& scan) {
  const std::vector<Var>& axes = carry.as<Carry>()->axes;
  const Expr& initial = carry.as<Carry>()->initial;
  std::vector<Index> before = as_indices(axes);
  const Scan& steps = *scan.as<Scan>();
  Index& step = before[steps.step];
  step += carry.as<Carry>()->distance * (steps.sense == Order::Ascending ? -1 : 1);
  const Expr exists = in_range(step, axes[steps.step].extent());
  return {carry.tensor, Map{axes, select(exists, load(scan.tensor, before), initial)},
          carry.layout};
}

std::vector<Stage> closed_steps(const Program& program, const Recurrence& recurrence) {
  std::vector<Stage> stages = map_each(recurrence, [&](size_t i) { return program.stages[i]; });
  for (size_t i = 0; i < recurrence.size(); ++i) {
    const Stage& stage = program.stages[recurrence[i]];
    const auto* carry = stage.as<Carry>();
    if (carry == nullptr) continue;
    const auto holds_state = [&](const Stage& each) {
      return each.as<Scan>() != nullptr && each.as<Scan>()->result == carry->state;
    };
    if (std::ranges::none_of(stages, holds_state)) {
      Scan scan = *stages.back().as<Scan>();
      scan.result = carry->state;
      stages.push_back(
          {Buffer(stage.name() + "_next", stage.tensor.type(), stage.tensor.shape()), scan});
    }
    stages[i] = close_loop(stage, *std::ranges::find_if(stages, holds_state));
  }
  return stages;
}

Index last_step(const Scan& scan) {
  return scan.sense == Order::Ascending ? scan.axes[scan.step].extent() - 1 : Index(0);
}

std::vector<bool> find_stages_in_scans(const Program& program) {
  std::vector<bool> is_inside(program.stages.size());
  for (const Recurrence& recurrence : find_recurrences(program)) {
    for (const size_t position : recurrence) is_inside[position] = true;
  }
  return is_inside;
}

}  // namespace tilewright
