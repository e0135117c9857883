#include "schedules/space.h"

#include "schedules/cpu/space.h"
#include "schedules/gpu/space.h"

namespace tilewright {

Schedule choose_schedule(const Program& kernel, const Target& target, Choices& choices) {
  return target.is_gpu() ? gpu_schedule(kernel, target, choices)
                         : cpu_schedule(kernel, target, choices);
}

Schedule default_schedule(const Program& kernel, const Target& target) {
  Choices none;
  return choose_schedule(kernel, target, none);
}

}  // namespace tilewright
