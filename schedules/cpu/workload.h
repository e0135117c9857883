// What the choice of a loop nest depends on: its axes, and how it touches memory along each.
//
// One nest computes a stage, its owner, and perhaps an anchor: a reduction that the owner reads
// element for element, and that therefore runs inside the owner's register tile. All sizes here are
// numbers; symbolic ones stand at their typical values.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/target.h"
#include "schedules/schedule.h"

namespace tilewright {

/// Neighbouring axes [first, last] of a stage that it walks as one.
struct AxisGroup {
  size_t first;
  size_t last;

  bool operator==(const AxisGroup&) const = default;
};

struct Workload {
  struct Axis {
    /// Positions among the reduction's axes followed by its reduced axes, or among the owner's.
    AxisGroup group;
    Var var;
    int64_t extent;
    bool is_reduced;
    bool is_symbolic;
  };

  enum class Source : uint8_t { Input, Constant, Computed, Result };

  struct Access {
    std::string name;
    Source source;
    Buffer tensor;
    Layout layout;
    std::vector<Index> indices;
    /// Made at each step of the reduction, not just once per element.
    bool is_hot;
    /// This read is the tensor's only one, so its layout may be chosen to suit it.
    bool is_only_read = false;
    /// For a computed tensor: the cycles that an element costs, with all that leads up to it.
    double cycles_per_element = 0;
    bool follows_contraction = false;

    [[nodiscard]] bool uses(const Axis& axis) const;
    /// The tensor's axis that `axis` walks one element at a time, if it moves no other.
    [[nodiscard]] std::optional<int> axis_walked_by(const Axis& axis) const;
  };

  /// The owner's, outermost first in its natural order; then the reduced ones.
  std::vector<Axis> axes;
  std::vector<Access> accesses;
  bool has_reduction = false;
  bool is_contraction = false;
  int lanes = 1;
  /// Vector registers that one vector of running totals takes.
  int registers_per_total = 1;
  // Vector instructions.
  double step_instructions = 0;
  double element_instructions = 0;

  [[nodiscard]] size_t spatial_axes() const;
  /// Steps of the reduction for each element.
  [[nodiscard]] double steps() const;
};

/// The reduction to run in the owner's register tile: the owner itself, a stage that it alone
/// reads, or null.
const ScheduledStage* find_anchor(const Schedule& schedule, const ScheduledStage& owner);

/// The owner's axes, joined wherever that leaves every access as simple as it was.
std::vector<AxisGroup> joinable_axes(const Schedule& schedule, const ScheduledStage& owner);

/// `region` has the extent to compute along each of the owner's axes.
Workload describe_workload(const Schedule& schedule, const ScheduledStage& owner,
                           const std::vector<AxisGroup>& groups, const Shape& region,
                           const Target& target);

/// The stages that read `tensor`.
std::vector<const ScheduledStage*> readers_of(const Schedule& schedule, const Buffer& tensor);

}  // namespace tilewright
