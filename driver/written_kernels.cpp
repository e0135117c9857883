#include "driver/written_kernels.h"

#include <algorithm>

#include "driver/claim_stages.h"
#include "driver/written_steps.h"
#include "schedules/check_bindings.h"
#include "schedules/lower.h"

namespace tilewright {
namespace {

/// The position of the first step that lays out the result. The graph carries that one out.
std::optional<size_t> result_layout_step(const WrittenSchedule& written) {
  for (size_t i = 0; i < written.steps.size(); ++i) {
    const auto* step = std::get_if<steps::SetLayout>(&written.steps[i]);
    if (step != nullptr && step->tensor == written.result) return i;
  }
  return std::nullopt;
}

/// Runs `work` on a schedule made of the written steps at `positions`, and shows a refused one.
template <typename Work>
auto blaming_steps(const WrittenSchedule& written, const std::vector<size_t>& positions,
                   const Work& work) {
  try {
    return work();
  } catch (const ScheduleError& error) {
    // "step 3, STEP: REASON". The place says more than the number.
    const std::string_view text = error.what();
    refuse_at(written, positions.at(error.step()), text.substr(text.find(": ") + 2));
  }
}

Layout result_layout(const WrittenSchedule& written, const Stage& result) {
  const std::optional<size_t> step = result_layout_step(written);
  if (!step) return {};
  // As an intermediate of a kernel of its own, the result gets the checks that any layout gets.
  Schedule trial(Program{{result}, {}});
  blaming_steps(written, {*step}, [&] { trial.apply(written.steps[*step]); });
  return trial.stages().front().stage.layout;
}

Pins pins_for(const std::vector<WrittenSchedule>& schedules, const Program& program) {
  Pins pins;
  for (const WrittenSchedule& written : schedules) {
    pins.stages.insert(written.result);
    for (const Mention& mention : mentions_in(written.steps)) pins.stages.insert(mention.stage);
    const auto result = std::ranges::find(program.stages, written.result, &Stage::name);
    if (result == program.stages.end() || !result->is_computed()) continue;
    pins.layouts.emplace(written.result, result_layout(written, *result));
  }
  return pins;
}

Schedule carry_out(const WrittenSchedule& written, Program& kernel, const Target& target) {
  for (Stage& stage : kernel.stages) {
    if (stage.is_computed() && !kernel.is_output(stage.tensor)) stage.layout = {};
  }
  // If the graph had to leave the result row-major, the step stays, and is refused.
  const Stage& result = kernel.stages.back();
  const bool is_laid_out = result_layout(written, result) == result.layout;
  std::vector<size_t> positions;
  for (size_t i = 0; i < written.steps.size(); ++i) {
    if (!is_laid_out || i != result_layout_step(written)) positions.push_back(i);
  }
  return blaming_steps(written, positions, [&] {
    Schedule schedule(kernel);
    for (const size_t position : positions) schedule.apply(written.steps[position]);
    check_steps_for(schedule, target);
    lower(schedule, "trial");
    return schedule;
  });
}

}  // namespace

void reserve_written_kernels(const std::vector<WrittenSchedule>& schedules, const Program& program,
                             PlanOptions& options) {
  if (schedules.empty()) return;
  options.pins = pins_for(schedules, program);
  options.choose_kernels = [schedules, program](const Graph& folded) {
    return claim_stages(folded, program, schedules);
  };
}

void schedule_written_kernels(const std::vector<WrittenSchedule>& schedules, ModelPlan& plan,
                              const Target& target) {
  for (const WrittenSchedule& written : schedules) {
    const auto kernel = std::ranges::find(plan.kernels, written.result, [](const Kernel& each) {
      return each.program.outputs.back().name();
    });
    ensure(kernel != plan.kernels.end(), "a claimed group becomes a kernel");
    plan.written.emplace(kernel - plan.kernels.begin(),
                         carry_out(written, kernel->program, target));
  }
}

}  // namespace tilewright
