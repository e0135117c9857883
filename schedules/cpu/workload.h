// What the choice of a loop nest depends on: its axes, and how it touches memory along each.
//
// One nest computes a stage, its root, and perhaps an anchor: a reduction that the root reads
// element for element, and that therefore runs inside the root's register tile. All sizes here are
// numbers; symbolic ones stand at their estimates.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/target.h"
#include "schedules/common/stage_loops.h"
#include "schedules/schedule.h"

namespace tilewright {

struct Workload {
  struct Axis {
    /// Positions among the reduction's axes followed by its reduced axes, or among the root's.
    AxisGroup group;
    Var var;
    int64_t extent;
    bool is_reduced;
    bool is_symbolic;
    /// Whether data gives each position a range of its own, or rows of a large table to look up.
    /// Neighbours then gain nothing from sharing a register tile.
    bool is_irregular = false;
    /// Whether a scan steps along it inside the nest. It is then walked whole, in order.
    bool is_sequential = false;
    /// Whether it runs through the three channels of interleaved pixels.
    bool has_three_channels = false;
    /// For a map: the instructions that an element has in common with the next along this axis.
    double shared_instructions = 0;
  };

  enum class Source : uint8_t { Input, Constant, Computed, Result };

  struct Access {
    std::string name;
    Source source;
    Buffer tensor;
    Layout layout;
    std::vector<Index> indices;
    /// Whether it is made for each term of the reduction, and not just once per element.
    bool is_hot;
    /// This read is the tensor's only one, so its layout may be chosen to suit it.
    bool is_only_read = false;
    /// For a computed tensor: the cycles that an element costs, with all that leads up to it.
    double cycles_per_element = 0;
    bool follows_contraction = false;
    /// The share of the terms that a hot access is made for: less than 1 for the scale of a block.
    double frequency = 1;
    /// For a tensor that is computed from constants alone: their bytes for each of its own.
    double constant_share = 0;
    /// For a constant: whether its layout is final, because other code shares it.
    bool is_packed = false;

    /// Whether data picks a row of a tensor that is too large for a core's caches.
    bool is_far_lookup = false;

    [[nodiscard]] bool is_weights() const {
      return source == Source::Constant || constant_share > 0;
    }
    [[nodiscard]] bool uses(const Axis& axis) const;
    /// The tensor's axis that `axis` walks one element at a time, if it moves no other.
    [[nodiscard]] std::optional<int> axis_walked_by(const Axis& axis) const;
  };

  /// Instructions that each step of the reduction spends on one operand, such as widening it. A
  /// tile repeats them only along the axes that they use.
  struct Preparation {
    double instructions;
    std::vector<Var> axes;
  };

  /// The root's axes, outermost first in its natural order, and then the reduced ones.
  std::vector<Axis> axes;
  /// The root's short axes, which are unrolled whole and are not among `axes`. An element of the
  /// workload is all their cases together.
  std::vector<size_t> unrolled_axes;
  std::vector<Access> accesses;
  bool has_reduction = false;
  bool is_contraction = false;
  bool has_block_sums = false;
  /// Whether data decides how far the reduction runs.
  bool has_ragged_range = false;
  /// Set if it sums dot products of two elements as they are stored. Those are its hot accesses.
  std::optional<Op> stored_dot = {};
  int lanes = 1;
  /// More than `lanes` if no value is wider than 16 bits.
  int narrow_lanes = 1;
  /// For a light map: the lanes that fill a vector with the narrowest tensor that it reads or
  /// writes.
  int widest_lanes = 1;
  /// Vector registers that one vector of accumulators takes.
  int registers_per_accumulator = 1;
  // Vector instructions.
  double step_instructions = 0;
  std::vector<Preparation> preparations;
  double element_instructions = 0;
  /// The vector registers that a step needs beside its accumulators and operands.
  int temporaries = 0;

  [[nodiscard]] size_t spatial_axes() const;
  /// The terms that the reduction folds for each element.
  [[nodiscard]] double reduction_length() const;
};

/// Whether `stage` makes the weights of a contraction from narrow constants.
bool widens_constants(const Schedule& schedule, const ScheduledStage& stage);

/// The reduction to run in the root's register tile: the root itself, a stage that it alone
/// reads, or null.
const ScheduledStage* find_anchor(const Schedule& schedule, const ScheduledStage& root);

/// If `root` is the result of a kernel that has a scan inside it: the axis of the steps.
std::optional<size_t> axis_of_inner_scan(const Schedule& schedule, const ScheduledStage& root);

/// The sums over blocks that `anchor` adds up, or null. They run in the same register tile, and
/// their reduced axis is the workload's last.
const ScheduledStage* find_block_sums(const Schedule& schedule, const ScheduledStage& anchor);

/// Those of `axes` that are in `group`.
std::vector<Var> members(const std::vector<Var>& axes, AxisGroup group);

/// `region` has the extent to compute along each of the root's axes.
Workload describe_workload(const Schedule& schedule, const ScheduledStage& root,
                           const std::vector<AxisGroup>& groups, const Shape& region,
                           const Target& target);

}  // namespace tilewright
