#include "schedules/common/attention_stages.h"

#include <algorithm>

namespace tilewright {
namespace {

constexpr int64_t kLargestGroup = 64;

/// The parts that `stage` reads, in order.
std::vector<const ScheduledStage*> parts_read_by(const Schedule& schedule,
                                                 const ScheduledStage& stage) {
  std::vector<const ScheduledStage*> parts;
  for (const Buffer& operand : stage.stage.operands()) {
    const ScheduledStage& source = schedule.stage(operand);
    if (source.stage.role == Role::AttentionPart) add_once(parts, &source);
  }
  return parts;
}

bool is_reduction(const ScheduledStage* stage) { return stage->stage.as<Reduce>() != nullptr; }

/// Whether `map` has the same elements for each `count` neighbours along `axis`.
bool is_shared(const Stage& map, size_t axis, int64_t count) {
  const Var head = map.axes()[axis];
  const Var member("member", count);
  const Index position = (Index(Var("group", floor_div(head.extent(), count))) * count) + member;
  return !contains(vars_in(substitute(map.values().front(), {{head, position}})), member);
}

void find_groups(const Stage& keys, const Stage& values, AttentionStages& stages) {
  for (size_t axis = 0; axis < stages.outer; ++axis) {
    const Index& heads = keys.tensor.shape()[axis];
    for (int64_t count = stages.heads_per_group + 1; count <= kLargestGroup; ++count) {
      if (floor_mod(heads, count) != 0 || !is_shared(keys, axis, count) ||
          !is_shared(values, axis, count))
        continue;
      stages.head_axis = axis;
      stages.heads_per_group = count;
    }
  }
}

}  // namespace

std::optional<AttentionStages> find_attention_stages(const Schedule& schedule) {
  const ScheduledStage& result = schedule.stages().back();
  if (result.stage.role != Role::Attention) return std::nullopt;
  // Simplification may have taken a part away, as it does from a sum over nothing.
  bool is_whole = true;
  const auto parts = [&](const ScheduledStage* stage, size_t least) {
    std::vector<const ScheduledStage*> found = parts_read_by(schedule, *stage);
    is_whole &= found.size() >= least;
    found.resize(std::max(found.size(), least), &result);
    return found;
  };
  const std::vector last = parts(&result, 2);
  const ScheduledStage* merged = last[is_reduction(last[0]) ? 0 : 1];
  const ScheduledStage* inverse = last[is_reduction(last[0]) ? 1 : 0];
  const std::vector blocks = parts(merged, 3);
  const std::vector weighing = parts(blocks[2], 2);
  const ScheduledStage* scores = parts(blocks[0], 1).front();
  std::vector masks = parts(scores, 1);
  const auto products = std::ranges::find_if(masks, is_reduction);
  if (!is_whole || products == masks.end()) return std::nullopt;
  const std::string products_name = (*products)->name;
  const std::vector factors = parts(*products, 2);
  masks.erase(products);
  if (!is_whole) return std::nullopt;

  AttentionStages stages{
      .result = result.name,
      .inverse = inverse->name,
      .merged = merged->name,
      .mixed = blocks[2]->name,
      .values = weighing[1]->name,
      .sums = blocks[1]->name,
      .powers = weighing[0]->name,
      .peaks = blocks[0]->name,
      .scores = scores->name,
      .masks = map_each(masks, [](const ScheduledStage* mask) { return mask->name; }),
      .products = products_name,
      .keys = factors[1]->name,
      .queries = factors[0]->name,
      .outer = static_cast<size_t>(merged->stage.tensor.rank() - 2)};
  const std::vector<Load> reads = result.stage.reads();
  const Load& read =
      *std::ranges::find_if(reads, [&](const Load& each) { return merged->computes(each.buffer); });
  const std::vector<Var> axes = result.stage.axes();
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (uses(read.indices[stages.outer], axes[axis])) stages.query_axis = axis;
    if (uses(read.indices.back(), axes[axis])) stages.feature_axis = axis;
  }
  find_groups(factors[1]->stage, weighing[1]->stage, stages);
  return stages;
}

}  // namespace tilewright
