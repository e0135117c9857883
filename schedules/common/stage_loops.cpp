#include "schedules/common/stage_loops.h"

namespace tilewright {

StageLoops::StageLoops(Schedule& schedule, std::string stage)
    : schedule_(schedule), stage_(std::move(stage)) {
  for (const std::string& axis : schedule.find(stage_)->axis_names) names_.reserve(axis);
}

std::string StageLoops::join_axes(AxisGroup group) {
  const auto axes = std::span(schedule_.find(stage_)->axis_names)
                        .subspan(group.first, group.last - group.first + 1);
  const Names loops(axes.begin(), axes.end());
  return fuse(loops, join(loops, ""));
}

std::string StageLoops::fuse(const Names& loops, const std::string& wanted) {
  if (loops.size() == 1) return loops.front();
  std::string fused = names_.fresh(wanted);
  schedule_.apply(steps::Fuse{stage_, loops, fused});
  return fused;
}

std::string StageLoops::split_off(std::string& loop, int64_t factor, const std::string& suffix) {
  const std::string stem = stems_.try_emplace(loop, loop).first->second;
  const steps::Split split{(*this)[loop], factor, names_.fresh(stem + "_o"),
                           names_.fresh(stem + "_" + suffix)};
  schedule_.apply(split);
  stems_[split.outer] = stems_[split.inner] = stem;
  loop = split.outer;
  return split.inner;
}

void StageLoops::move_inside(const Names& loops) {
  const Names before =
      map_each(schedule_.find(stage_)->loops, [](const Loop& loop) { return loop.name; });
  Names after = before;
  std::erase_if(after, [&](const std::string& name) { return contains(loops, name); });
  append(after, loops);
  if (after != before) schedule_.apply(steps::Reorder{stage_, after});
}

StageLoops::Names chain(std::initializer_list<StageLoops::Names> parts) {
  StageLoops::Names all;
  for (const StageLoops::Names& part : parts) append(all, part);
  return all;
}

const ScheduledStage* last_left(const Schedule& schedule, const std::set<std::string>& done) {
  const ScheduledStage* last = nullptr;
  for (const ScheduledStage& stage : schedule.stages()) {
    if (stage.stage.is_computed() && !done.contains(stage.name)) last = &stage;
  }
  return last;
}

std::string fresh_stage_name(const Schedule& schedule, const std::string& wanted) {
  NameSupply names;
  for (const ScheduledStage& stage : schedule.stages()) names.reserve(stage.name);
  return names.fresh(wanted);
}

}  // namespace tilewright
