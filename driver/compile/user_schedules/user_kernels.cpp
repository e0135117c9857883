#include "driver/compile/user_schedules/user_kernels.h"

#include <algorithm>

#include "driver/compile/user_schedules/claim_stages.h"
#include "driver/compile/user_schedules/user_steps.h"
#include "schedules/check_bindings.h"
#include "schedules/lower.h"

namespace tilewright {
namespace {

/// The position of the first step that lays out the result. The graph carries that one out.
std::optional<size_t> result_layout_step(const UserSchedule& user_schedule) {
  for (size_t i = 0; i < user_schedule.steps.size(); ++i) {
    const auto* step = std::get_if<steps::SetLayout>(&user_schedule.steps[i]);
    if (step != nullptr && step->tensor == user_schedule.result) return i;
  }
  return std::nullopt;
}

/// Runs `work` on a schedule made of the user's steps at `positions`, and shows a refused one.
template <typename Work>
auto blaming_steps(const UserSchedule& user_schedule, const std::vector<size_t>& positions,
                   const Work& work) {
  try {
    return work();
  } catch (const ScheduleError& error) {
    // "step 3, STEP: REASON". The place says more than the number.
    const std::string_view text = error.what();
    refuse_at(user_schedule, positions.at(error.step()), text.substr(text.find(": ") + 2));
  }
}

Layout result_layout(const UserSchedule& user_schedule, const Stage& result) {
  const std::optional<size_t> step = result_layout_step(user_schedule);
  if (!step) return {};
  // As an intermediate of a kernel of its own, the result gets the checks that any layout gets.
  Schedule trial(Program{{result}, {}});
  blaming_steps(user_schedule, {*step}, [&] { trial.apply(user_schedule.steps[*step]); });
  return trial.stages().front().stage.layout;
}

ScheduleConstraints constraints_for(const std::vector<UserSchedule>& schedules,
                                    const Program& program) {
  ScheduleConstraints constraints;
  for (const UserSchedule& user_schedule : schedules) {
    constraints.stages.insert(user_schedule.result);
    for (const Mention& mention : mentions_in(user_schedule.steps))
      constraints.stages.insert(mention.stage);
    const auto result = std::ranges::find(program.stages, user_schedule.result, &Stage::name);
    if (result == program.stages.end() || !result->is_computed()) continue;
    constraints.layouts.emplace(user_schedule.result, result_layout(user_schedule, *result));
  }
  return constraints;
}

Schedule carry_out(const UserSchedule& user_schedule, Program& kernel, const Target& target) {
  for (Stage& stage : kernel.stages) {
    if (stage.is_computed() && !kernel.is_output(stage.tensor)) stage.layout = {};
  }
  // If the graph had to leave the result row-major, the step stays, and is refused.
  const Stage& result = *std::ranges::find(kernel.stages, user_schedule.result, &Stage::name);
  const bool is_laid_out = result_layout(user_schedule, result) == result.layout;
  std::vector<size_t> positions;
  for (size_t i = 0; i < user_schedule.steps.size(); ++i) {
    if (!is_laid_out || i != result_layout_step(user_schedule)) positions.push_back(i);
  }
  return blaming_steps(user_schedule, positions, [&] {
    Schedule schedule(kernel);
    for (const size_t position : positions) schedule.apply(user_schedule.steps[position]);
    check_steps_for(schedule, target);
    lower(schedule, "trial");
    return schedule;
  });
}

}  // namespace

void reserve_user_kernels(const std::vector<UserSchedule>& schedules, const Program& program,
                          PassOptions& options) {
  if (schedules.empty()) return;
  options.constraints = constraints_for(schedules, program);
  options.user_kernels = [schedules, program](const Graph& folded) {
    return claim_stages(folded, program, schedules);
  };
}

void schedule_user_kernels(const std::vector<UserSchedule>& schedules, ModelPlan& plan,
                           const Target& target) {
  for (const UserSchedule& user_schedule : schedules) {
    const auto kernel = std::ranges::find_if(plan.kernels, [&](const Kernel& each) {
      return std::ranges::count(each.program.outputs, user_schedule.result, &Buffer::name) > 0;
    });
    ensure(kernel != plan.kernels.end(), "a claimed group becomes a kernel");
    plan.user_schedules.emplace(kernel - plan.kernels.begin(),
                                carry_out(user_schedule, kernel->program, target));
  }
}

}  // namespace tilewright
