#include "schedules/common/shared_packing.h"

namespace tilewright {

Schedule with_shared_packing(const Program& kernel) {
  Schedule schedule(kernel);
  for (const Stage& stage : kernel.stages) {
    const auto* constant = stage.as<Constant>();
    if (constant == nullptr || constant->packing.value_or(stage.layout) == stage.layout) continue;
    schedule.apply(steps::SetLayout{schedule.stage(stage.tensor).name,
                                    constant->packing->parts(stage.tensor.rank())});
  }
  return schedule;
}

void adopt_packing(Program& kernel, const Schedule& schedule) {
  const Schedule own(kernel);
  for (Stage& stage : kernel.stages) {
    auto* constant = std::get_if<Constant>(&stage.definition);
    if (constant == nullptr || constant->packing) continue;
    constant->packing = schedule.find(own.stage(stage.tensor).name)->stage.layout;
  }
}

}  // namespace tilewright
