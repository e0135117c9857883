#include "schedules/schedule.h"

#include <algorithm>
#include <span>

#include "ir/error.h"
#include "schedules/apply_step.h"
#include "schedules/step_loops.h"
#include "te/recurrence.h"
#include "te/tuples.h"

namespace tilewright {
namespace {

ScheduleError refusal(size_t position, const Step& step, std::string_view reason) {
  return {static_cast<int>(position),
          fmt::format("step {}, {}: {}", position + 1, to_string(step), reason)};
}

bool computes_any(const ScheduledStage& stage, const std::vector<Buffer>& tensors) {
  return std::ranges::any_of(tensors, [&](const Buffer& each) { return stage.computes(each); });
}

}  // namespace

ScheduledStage unscheduled(Stage stage, std::string name) {
  ScheduledStage result{std::move(stage), std::move(name)};
  NameSupply names;
  const auto add_loops = [&](const std::vector<Var>& axes, bool is_reduced) {
    for (const Var& axis : axes) {
      result.axis_names.push_back(names.fresh(axis.name()));
      result.loops.push_back({result.axis_names.back(), is_reduced});
    }
  };
  add_loops(result.stage.axes(), false);
  add_loops(result.stage.reduced_axes(), true);
  if (const auto* scatter = result.stage.as<Scatter>()) {  // Data moves along its other axes.
    for (size_t i = scatter->axes.size(); i-- > 0;) {
      if (!scatter->is_free(i))
        result.loops.erase(result.loops.begin() + static_cast<ptrdiff_t>(i));
    }
  }
  if (const auto* sort = result.stage.as<Sort>()) {  // It has loops of its own for one row.
    result.loops.pop_back();
    result.loops.erase(result.loops.begin() + static_cast<ptrdiff_t>(sort->axis));
  }
  if (const auto* scan = result.stage.as<Scan>()) {
    const auto step = result.loops.begin() + static_cast<ptrdiff_t>(scan->step);
    std::rotate(result.loops.begin(), step, step + 1);
  }
  return result;
}

std::optional<std::string> ScheduledStage::step_loop() const {
  return stage.as<Scan>() != nullptr ? std::optional(step_loops(*this).back()) : std::nullopt;
}

std::vector<ScheduledStage::Result> ScheduledStage::results() const {
  std::vector<Result> all{{name, stage.tensor, stage.layout, tuple_member(stage)}};
  append(all, other_results);
  return all;
}

bool ScheduledStage::computes(const Buffer& tensor) const {
  return stage.tensor == tensor || std::ranges::count(other_results, tensor, &Result::tensor) > 0;
}

Schedule::Schedule(const Program& program) : outputs_(program.outputs), sizes_(program.sizes()) {
  std::vector<Stage> stages = program.stages;
  for (const Recurrence& recurrence : find_recurrences(program)) {
    const std::vector<Stage> steps = closed_steps(program, recurrence);
    for (size_t i = 0; i < recurrence.size(); ++i) stages[recurrence[i]] = steps[i];
    append(stages, std::span(steps).subspan(recurrence.size()));
  }
  NameSupply names;
  const std::vector<size_t> firsts = first_results(stages);
  for (size_t i = 0; i < stages.size(); ++i) {
    const Stage& each = stages[i];
    if (firsts[i] == i) {
      stages_.push_back(unscheduled(each, names.fresh(each.name())));
    } else {
      stages_[&stage(stages[firsts[i]].tensor) - stages_.data()].other_results.push_back(
          {names.fresh(each.name()), each.tensor, each.layout, tuple_member(each)});
    }
  }
}

Schedule& Schedule::apply(const Step& step) {
  steps_.push_back(step);
  try {
    apply_step(*this, step);
  } catch (const UserError& error) {
    steps_.pop_back();
    throw refusal(steps_.size(), step, error.what());
  }
  return *this;
}

Schedule& Schedule::apply(const std::vector<Step>& more) {
  for (const Step& step : more) apply(step);
  return *this;
}

const ScheduledStage* Schedule::find(const std::string& name) const {
  const auto found = std::ranges::find(stages_, name, &ScheduledStage::name);
  return found != stages_.end() ? &*found : nullptr;
}

const ScheduledStage& Schedule::stage(const Buffer& tensor) const {
  const auto found = std::ranges::find_if(
      stages_, [&](const ScheduledStage& stage) { return stage.computes(tensor); });
  ensure(found != stages_.end(), "a tensor from another schedule");
  return *found;
}

bool Schedule::is_output(const ScheduledStage& stage) const {
  return computes_any(stage, outputs_);
}

std::vector<const ScheduledStage*> Schedule::readers_of(const Buffer& tensor) const {
  const ScheduledStage& source = stage(tensor);
  std::vector<const ScheduledStage*> readers;
  for (const ScheduledStage& each : stages_) {
    if (computes_any(source, each.stage.operands())) readers.push_back(&each);
  }
  return readers;
}

std::optional<LoopName> Schedule::step_loop_around(const ScheduledStage& stage) const {
  // The caller's stage may be a copy.
  const ScheduledStage* const own = &this->stage(stage.stage.tensor);
  for (const ScheduledStage* scan = &stages_.back(); scan > own; --scan) {
    if (!scan->step_loop()) continue;
    std::vector<const ScheduledStage*> dependent{scan};
    for (const ScheduledStage* each = stages_.data(); each <= own; ++each) {
      const std::vector<Buffer> operands = each->stage.operands();
      const auto is_read = [&](const ScheduledStage* source) {
        return computes_any(*source, operands);
      };
      if (std::ranges::any_of(dependent, is_read)) dependent.push_back(each);
    }
    if (dependent.back() == own) return LoopName{scan->name, *scan->step_loop()};
  }
  return std::nullopt;
}

void Schedule::reject(int step, const std::string& reason) const {
  throw refusal(step, steps_.at(step), reason);
}

}  // namespace tilewright
