#include "schedules/space.h"

#include <algorithm>
#include <cstdlib>

#include "ir/error.h"
#include "schedules/cpu/space.h"
#include "schedules/gpu/space.h"
#include "schedules/lower.h"

namespace tilewright {
namespace {

/// Each stage whole, with its first long axis shared out. The steps of a scan stay serial.
Schedule plain_schedule(const Program& kernel, const Target& target) {
  Schedule schedule(kernel);
  for (const ScheduledStage& stage : std::vector(schedule.stages())) {
    if (!stage.stage.is_piecewise() || schedule.step_loop_around(stage)) continue;
    const Shape& shape = stage.stage.tensor.shape();
    const auto axis =
        std::ranges::find_if(shape, [](const Index& extent) { return estimate(extent) > 1; });
    if (axis == shape.end() || target.is_gpu()) continue;
    schedule.apply(steps::Parallel{{stage.name, stage.axis_names[axis - shape.begin()]}});
  }
  return schedule;
}

}  // namespace

Schedule choose_schedule(const Program& kernel, const Target& target, Choices& choices) {
  return target.is_gpu() ? gpu_schedule(kernel, target, choices)
                         : cpu_schedule(kernel, target, choices);
}

Schedule default_schedule(const Program& kernel, const Target& target, std::string* warning) {
  Choices none;
  return schedule_or_plain(
      kernel, target, [&] { return choose_schedule(kernel, target, none); }, warning);
}

Schedule schedule_or_plain(const Program& kernel, const Target& target,
                           const std::function<Schedule()>& make, std::string* warning) {
  try {
    Schedule schedule = make();
    lower(schedule, "trial");
    return schedule;
  } catch (const ScheduleError& error) {
    const std::string problem = fmt::format("the default schedule for {} is refused at {}",
                                            quote(kernel.outputs.back().name()), error.what());
    ensure(std::getenv("TILEWRIGHT_STRICT") == nullptr, problem);
    if (warning != nullptr) {
      *warning = problem + "; that kernel gets a plain, slower one. Please report this as a bug";
    }
    return plain_schedule(kernel, target);
  }
}

}  // namespace tilewright
