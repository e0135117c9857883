// A short way to write the steps for one stage. It makes up the names, and leaves out the steps
// that would change nothing.
#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/support.h"
#include "schedules/schedule.h"

namespace tilewright {

/// Neighbouring axes [first, last] of a stage that it walks as one.
struct AxisGroup {
  size_t first;
  size_t last;

  bool operator==(const AxisGroup&) const = default;
};

class StageLoops {
 public:
  using Names = std::vector<std::string>;

  StageLoops(Schedule& schedule, std::string stage);

  [[nodiscard]] const std::string& stage() const { return stage_; }
  [[nodiscard]] LoopName operator[](const std::string& loop) const { return {stage_, loop}; }

  /// The one loop for a group of the stage's axes.
  std::string join_axes(AxisGroup group);
  std::string fuse(const Names& loops, const std::string& wanted);
  /// Splits `factor` iterations off the inside of `loop`, which then names the outer part. The
  /// inner part is called after the axis, with `suffix`.
  std::string split_off(std::string& loop, int64_t factor, const std::string& suffix);
  /// Puts `loops` innermost, in this order.
  void move_inside(const Names& loops);

 private:
  Schedule& schedule_;
  std::string stage_;
  NameSupply names_;
  std::unordered_map<std::string, std::string> stems_;
};

StageLoops::Names chain(std::initializer_list<StageLoops::Names> parts);

/// The last computed stage that is not `done`, or null.
const ScheduledStage* last_left(const Schedule& schedule, const std::set<std::string>& done);

/// A name for a new stage.
std::string fresh_stage_name(const Schedule& schedule, const std::string& wanted);

}  // namespace tilewright
