#include "schedules/cpu/joinable_axes.h"

#include <algorithm>

#include "ir/borders.h"
#include "ir/extents.h"
#include "te/quantization.h"
#include "te/short_axes.h"

namespace tilewright {
namespace {

/// Every index that the stage computes: the offsets that it reads and writes, and its conditions.
std::vector<Index> indices_in(const Schedule& schedule, const Stage& stage, bool with_result) {
  std::vector<Index> indices;
  if (with_result)
    indices.push_back(stage.layout.offset(as_indices(stage.axes()), stage.tensor.shape()));
  for (const Expr& value : stage.values()) {
    for_each_expr(value, [&](const Expr& part) {
      if (const auto* test = part.as<NonNegative>()) indices.push_back(test->index);
      if (const auto* number = part.as<IndexValue>()) indices.push_back(number->index);
      const auto* read = part.as<Load>();
      if (read == nullptr) return;
      const Stage& source = schedule.stage(read->buffer).stage;
      if (is_byte_table(read->buffer) && read->indices[0].has_loads())
        return;  // Only data says where it is read.
      indices.push_back(source.layout.offset(read->indices, read->buffer.shape()));
      // A stencil keeps its axes, so that what it reads can be computed row by row.
      for (const Index& index : read->indices) {
        if (source.is_computed() && !index.as_var()) indices.push_back(index);
      }
    });
  }
  return indices;
}

/// Whether walking `axes` as one comes to the same as letting the last of them run on.
bool runs_on(const std::vector<Var>& axes, const std::vector<Index>& indices) {
  const Var joined("joined", element_count(extents_of(axes)));
  std::vector<Index> running_on(axes.size());
  running_on.back() = joined;
  const Substitution as_one = bind_vars(axes, unravel(joined, extents_of(axes)));
  const Substitution as_last = bind_vars(axes, running_on);
  return std::ranges::all_of(indices, [&](const Index& index) {
    return substitute(index, as_one) == substitute(index, as_last);
  });
}

/// Whether the short last axis of `stage` is best walked as one with the axis before it: all its
/// channels are treated alike, and lie side by side in the operands as they do in the result.
bool treats_channels_alike(const Schedule& schedule, const Stage& stage) {
  const std::vector<Var> axes = stage.axes();
  if (!has_interleaved_axis(stage) || contains(selecting_axes(stage), axes.size() - 1))
    return false;
  const Var& pixel = axes[axes.size() - 2];
  const Var& channel = axes.back();
  bool has_pixels = false;
  for (const Load& read : stage.reads()) {
    if (!uses(read, pixel)) continue;
    const Index offset =
        schedule.stage(read.buffer)
            .stage.layout.offset(map_each(read.indices, plain_form), read.buffer.shape());
    const bool is_alike =
        offset.coefficient(channel) == 1 && offset.coefficient(pixel) == channel.extent().value();
    if (!is_alike && (uses(offset, channel) || offset.coefficient(pixel) != 1)) return false;
    has_pixels |= is_alike;
  }
  return has_pixels;
}

}  // namespace

std::vector<AxisGroup> joinable_axes(const Schedule& schedule, const ScheduledStage& root) {
  const std::vector<Var> axes = root.stage.axes();
  std::vector<Index> indices = indices_in(schedule, root.stage, true);
  const ScheduledStage* anchor = find_anchor(schedule, root);
  if (anchor != nullptr && anchor != &root) {
    const Substitution same_axes = bind_vars(anchor->stage.axes(), as_indices(axes));
    append(indices, substituter(same_axes)(indices_in(schedule, anchor->stage, false)));
  }
  const std::optional<size_t> step = axis_of_inner_scan(schedule, root);
  std::vector<AxisGroup> groups;
  for (size_t end = axes.size(); end > 0; end = groups.back().first) {
    AxisGroup group{end - 1, end - 1};
    for (size_t first = group.first; first-- > 0 && axes[group.last].extent() != 1;) {
      if (axes[first].extent() == 1) continue;
      if (first == step || group.last == step ||
          !runs_on(members(axes, {first, group.last}), indices))
        break;
      group.first = first;
    }
    groups.push_back(group);
  }
  if (groups.size() > 1 && groups[0].first == groups[0].last && !step &&
      treats_channels_alike(schedule, (anchor != nullptr ? *anchor : root).stage)) {
    groups[1].last = groups[0].last;
    groups.erase(groups.begin());
  }
  std::ranges::reverse(groups);
  return groups;
}

}  // namespace tilewright
