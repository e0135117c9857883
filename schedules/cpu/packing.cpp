#include "schedules/cpu/packing.h"

#include <algorithm>
#include <map>

#include "ir/support.h"

namespace tilewright {
namespace {

using Access = Workload::Access;
using Role = Layout::Role;
using Source = Workload::Source;

/// Copying the rows of a tile instruction pays once they meet this many columns.
constexpr int64_t kColumnsWorthPacking = 512;

/// A window with so few taps would make a poor innermost loop, so a run of channels goes inside it.
constexpr int64_t kFewTaps = 2;
constexpr int64_t kChannelsInTap = 16;

bool has_windows(const Workload& work) {
  return std::ranges::count_if(work.axes, [](const Workload::Axis& axis) {
           return axis.is_reduced && axis.extent > 1;
         }) > 1;
}

bool precedes_few_taps(const Workload& work, size_t axis) {
  const Workload::Axis& channels = work.axes[axis];
  const auto taps = std::span(work.axes).subspan(axis + 1);
  const auto is_short = [](const auto& tap) { return !tap.is_symbolic && tap.extent <= kFewTaps; };
  return work.is_contraction && !work.has_block_sums && !channels.is_symbolic &&
         channels.extent % kChannelsInTap == 0 && std::ranges::all_of(taps, is_short) &&
         std::ranges::any_of(taps, [](const auto& tap) { return tap.extent > 1; });
}

class Packer {
 public:
  Packer(Schedule& schedule, const Workload& work, const RegisterTile& tile,
         const NestStages& stages, Choices& choices)
      : schedule_(schedule), work_(work), tile_(tile), stages_(stages), choices_(choices) {}

  void pack_panels() {
    for (const Access& access : work_.accesses) {
      if (!can_be_packed(work_, access, *tile_.vector_axis)) continue;
      std::string tensor = access.name;
      if (access.source == Source::Input) {
        if (!tile_.matrices && !choose("pack." + tensor, std::vector{true, false})) continue;
        tensor = fresh_stage_name(schedule_, access.name + "_packed");
        schedule_.apply(steps::CacheRead{
            access.name, access.frequency == 1 ? stages_.innermost : stages_.anchor, tensor});
      }
      set_layout(schedule_, tensor, packed_layout(access));
      if (access.constant_share > 0) pack_narrow_constants(Stage(schedule_.find(tensor)->stage));
    }
  }

  /// A tile loads fastest from one aligned run of memory. The rows of an input may be neither.
  void pack_rows() {
    const Access& rows = *std::ranges::find_if(work_.accesses, [&](const Access& access) {
      return access.is_hot && !access.uses(work_.axes[*tile_.vector_axis]);
    });
    const std::optional<int> walked = rows.axis_walked_by(work_.axes[tile_.matrices->depth_axis]);
    if (rows.source != Source::Input || !rows.layout.is_plain() || !walked || has_windows(work_))
      return;
    const bool pays = work_.axes[*tile_.vector_axis].extent >= kColumnsWorthPacking;
    if (!choose("pack." + rows.name, std::vector{pays, !pays})) return;

    const std::string copy = fresh_stage_name(schedule_, rows.name + "_packed");
    schedule_.apply(steps::CacheRead{rows.name, stages_.anchor, copy});
    std::vector<Layout::Part> parts =
        Layout::blocked(rows.tensor.rank(), *walked, tile_.matrices->depth)
            .parts(rows.tensor.rank());
    std::rotate(parts.begin(), parts.begin() + *walked, parts.begin() + *walked + 1);
    set_layout(schedule_, copy, parts);
  }

 private:
  bool choose(const std::string& knob, const std::vector<bool>& ranked) {
    return choices_.pick(stages_.root + "." + knob, ranked);
  }

  /// The layout in which the reduction's loops read `access` from front to back.
  [[nodiscard]] std::vector<Layout::Part> packed_layout(const Access& access) const {
    const int walked = *access.axis_walked_by(work_.axes[*tile_.vector_axis]);
    const int64_t width = tile_.extent_along(*tile_.vector_axis);
    std::multimap<size_t, Layout::Part> parts;  // By the depth of the loop that moves them.
    const size_t in_blocks = work_.axes.size();
    for (int i = 0; i < access.tensor.rank(); ++i) {
      size_t depth = 0;
      for (size_t axis = work_.spatial_axes(); axis < work_.axes.size(); ++axis) {
        if (uses(access.indices[i], work_.axes[axis].var)) depth = axis;
      }
      int64_t block = depth > 0 && access.indices[i] == work_.axes[depth].var
                          ? reduction_block(work_, tile_, depth)
                          : 1;
      block = i == walked ? width : std::min(block, access.tensor.shape()[i].value());
      parts.insert(
          {depth, {i, block > 1 ? Role::Outer : Role::Whole, std::max<int64_t>(block, 1)}});
      if (block > 1)
        parts.insert({i == walked ? 2 * in_blocks : in_blocks + depth, {i, Role::Inner, block}});
    }
    return map_each(parts, [](const auto& entry) { return entry.second; });
  }

  /// The constants that `wide` is made of lie in the order in which it does.
  void pack_narrow_constants(const Stage& wide) {
    const std::vector<Var> axes = wide.axes();
    for (const Load& read : wide.reads()) {
      const bool is_packed = schedule_.stage(read.buffer).stage.as<Constant>()->packing.has_value();
      if (is_packed || schedule_.readers_of(read.buffer).size() > 1) continue;
      std::vector<Layout::Part> parts = Layout().parts(read.buffer.rank());
      for (const auto& [axis, role, block] : wide.layout.parts(wide.tensor.rank())) {
        for (int i = 0; i < read.buffer.rank(); ++i) {
          const bool follows = read.indices[i] == axes[axis];
          if (!uses(read.indices[i], axes[axis]) || (!follows && role == Role::Inner)) continue;
          std::erase(parts, Layout::Part{i});
          parts.push_back(follows ? Layout::Part{i, role, block} : Layout::Part{i});
        }
      }
      set_layout(schedule_, schedule_.stage(read.buffer).name, parts);
    }
  }

  Schedule& schedule_;
  const Workload& work_;
  const RegisterTile& tile_;
  const NestStages& stages_;
  Choices& choices_;
};

}  // namespace

void pack_operands(Schedule& schedule, const Workload& work, const RegisterTile& tile,
                   const NestStages& stages, Choices& choices) {
  if (!tile.vector_axis || work.axes[*tile.vector_axis].is_reduced) return;
  Packer packer(schedule, work, tile, stages, choices);
  packer.pack_panels();
  if (tile.matrices) packer.pack_rows();
}

int64_t reduction_block(const Workload& work, const RegisterTile& tile, size_t axis) {
  if (tile.matrices && axis == tile.matrices->depth_axis) return tile.matrices->depth;
  for (const Access& access : work.accesses) {
    const std::optional<int> walked = access.axis_walked_by(work.axes[axis]);
    if (access.is_hot && walked && access.layout.block_of(*walked) > 1) {
      return access.layout.block_of(*walked);
    }
    // An axis that lies last, as in NHWC, is one block, inside the taps of a window.
    const int rank = access.tensor.rank();
    if (access.is_hot && walked && *walked + 1 < rank &&
        access.layout == Layout::with_last(rank, *walked) && has_windows(work) &&
        !work.axes[axis].is_symbolic) {
      return work.axes[axis].extent;
    }
  }
  return !tile.matrices && precedes_few_taps(work, axis) ? kChannelsInTap : 1;
}

void set_layout(Schedule& schedule, const std::string& tensor,
                const std::vector<Layout::Part>& parts) {
  if (schedule.find(tensor)->stage.layout == Layout(parts)) return;
  schedule.apply(steps::SetLayout{tensor, parts});
}

}  // namespace tilewright
