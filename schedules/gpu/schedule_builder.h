// A GPU schedule while it is being built, and what its nests have in common.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/target.h"
#include "schedules/choices.h"
#include "schedules/common/stage_loops.h"
#include "schedules/nest.h"

namespace tilewright::gpu {

using Names = StageLoops::Names;

struct ScheduleBuilder {
  Schedule schedule;
  const Target& target;
  Choices& choices;
  /// The stages that have their loops, or will get them from another's nest.
  std::set<std::string> done = {};
  /// Reductions whose first axis counts parts of a row, one for each warp of a block.
  std::set<std::string> by_warps = {};
  /// Those whose parts are for different blocks. They get a launch of their own.
  std::set<std::string> by_blocks = {};

  /// A copy, because steps move the stages.
  [[nodiscard]] ScheduledStage stage(const std::string& name) const { return *schedule.find(name); }

  template <typename Option>
  Option choose(const std::string& stage, const std::string& knob,
                const std::vector<Option>& ranked) {
    return choices.pick(stage + "." + knob, ranked);
  }

  void bind(const StageLoops& loops, const Names& names, steps::Bind::To to);
  void unroll(const StageLoops& loops, const Names& names);
  /// Splits a vector of `count` lanes off `loop`. Returns their loop, unless there is just one.
  Names split_lanes(StageLoops& loops, std::string& loop, int64_t count);
  /// The threads that keep the whole GPU busy.
  [[nodiscard]] int64_t enough_threads() const { return 256 * target.gpu.multiprocessors; }
  /// Gives a thread to each iteration of `names`, in blocks of up to `threads`, with `inner`
  /// inside. Returns the loop over the threads, if there are names.
  std::optional<LoopName> spread(StageLoops& loops, Names names, int64_t iterations,
                                 const Names& inner = {});

  /// The stages that only `root` needs and that have no place yet, readers first.
  [[nodiscard]] Names helpers_of(const std::string& root) const;
  /// Computes `name` at `site`, if that repeats little work and `build` then takes the shape of one
  /// piece. It is given a builder that is dropped unless it returns true, and lowers.
  void try_to_attach(
      const std::string& name, const LoopName& site,
      const std::function<bool(ScheduleBuilder&, const std::vector<int64_t>&)>& build);
};

/// The terms that `stage` folds for each element, at the estimated sizes.
double reduction_length(const Stage& stage);

/// The loops of a stage that has had no step: over its own axes, in the order of its layout, and
/// over its reduced ones.
Names spatial_loops(const ScheduledStage& stage);
Names reduced_loops(const ScheduledStage& stage);

}  // namespace tilewright::gpu
