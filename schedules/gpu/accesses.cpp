#include "schedules/gpu/accesses.h"

#include <algorithm>
#include <bit>

#include "ir/lanes.h"
#include "ir/stretch.h"

namespace tilewright::gpu {
namespace {

std::optional<int> innermost_axis(const Layout& layout, const Shape& shape) {
  std::vector<Layout::Part> parts = layout.parts(static_cast<int>(shape.size()));
  while (!parts.empty() && shape[parts.back().axis] == 1) parts.pop_back();
  return parts.empty() ? std::nullopt : std::optional(parts.back().axis);
}

/// Whether the lanes differ in what they may read.
bool has_ragged_reads(const Expr& value, const Var& lane) {
  bool found = false;
  for_each_expr(value, [&](const Expr& part) {
    const std::vector<Expr>* sides = part.operands_of(Op::Select);
    found |= sides != nullptr && contains(vars_in(sides->front()), lane) &&
             loads_in(sides->front()).empty() && !loads_in(part).empty();
  });
  return found;
}

}  // namespace

std::optional<Var> contiguous_var(const Schedule& schedule, const Load& read) {
  const std::optional<int> axis =
      innermost_axis(schedule.stage(read.buffer).stage.layout, read.buffer.shape());
  if (!axis) return std::nullopt;
  const Index& index = read.indices[*axis];
  std::vector<Var> vars = vars_in(index);
  std::erase_if(vars, [&](const Var& var) {
    const bool is_packed = index == floor_div(var, 2);  // Two numbers share an element.
    return var.is_size() || (index.coefficient(var) != 1 && !is_packed);
  });
  return vars.size() == 1 ? std::optional(vars.front()) : std::nullopt;
}

std::optional<Load> main_read(const Stage& stage) {
  const std::vector<Load> reads = stage.reads();
  if (reads.empty()) return std::nullopt;
  return std::ranges::max(reads, {},
                          [](const Load& read) { return estimate(read.buffer.bytes()); });
}

bool is_plain_copy(Expr value) {
  while (const std::vector<Expr>* sides = value.operands_of(Op::Select)) {
    if (!(*sides)[2].is(0) || !loads_in(sides->front()).empty()) return false;
    value = Expr((*sides)[1]);
  }
  return value.as<Load>() != nullptr && loads_in(value).size() == 1;
}

Load original_read(const Schedule& schedule, const Load& read) {
  const Stage& stage = schedule.stage(read.buffer).stage;
  if (stage.as<Map>() == nullptr || !is_plain_copy(stage.values().front())) return read;
  const Load source = stage.reads().front();
  const Substitution bindings = bind_vars(stage.axes(), read.indices);
  return original_read(schedule, {source.buffer, substituter(bindings)(source.indices)});
}

std::optional<int> innermost_axis(const Stage& stage) {
  return innermost_axis(stage.layout, stage.tensor.shape());
}

int64_t vector_width(const Schedule& schedule, const Stage& stage, const Var& axis,
                     int64_t widest) {
  const std::optional<Load> read = main_read(stage);
  int64_t width = dividing_width(axis.extent(), widest);
  for (; read && width > 1; width /= 2) {
    const Var lane("lane", width);
    const Substitution split{
        {axis, (Index(Var("vector", floor_div(axis.extent(), width))) * width) + lane}};
    const Index offset =
        schedule.stage(read->buffer)
            .stage.layout.offset(substituter(split)(read->indices), read->buffer.shape());
    const std::optional<Stretch> stretch = stretch_of(offset, read->buffer.type(), lane);
    if (stretch && stretch->piece == stretch->length &&
        !has_ragged_reads(with_uniform_tests(substitute(stage.values().front(), split), lane),
                          lane))
      break;
  }
  return width;
}

int64_t dividing_width(const Index& extent, int64_t widest) {
  auto width =
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(widest, 1))));
  while (floor_mod(extent, width) != 0) width /= 2;
  return width;
}

void pack_constant(Schedule& schedule, const Load& read, const std::vector<Var>& vars) {
  const ScheduledStage& source = schedule.stage(read.buffer);
  const auto* constant = source.stage.as<Constant>();
  if (constant == nullptr || constant->packing || schedule.readers_of(read.buffer).size() > 1)
    return;
  const int rank = read.buffer.rank();
  std::vector<Layout::Part> parts = Layout().parts(rank);
  std::ranges::sort(parts, {}, [&](const Layout::Part& part) {
    const auto moves = [&](const Var& var) { return uses(read.indices[part.axis], var); };
    return std::pair(vars.rend() - std::ranges::find_if(vars.rbegin(), vars.rend(), moves),
                     part.axis);
  });
  if (parts != source.stage.layout.parts(rank))
    schedule.apply(steps::SetLayout{source.name, parts});
}

}  // namespace tilewright::gpu
