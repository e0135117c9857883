#include "schedules/gpu/tile_loops.h"

#include <algorithm>

#include "ir/lanes.h"
#include "schedules/check_bindings.h"
#include "schedules/gpu/accesses.h"
#include "schedules/swizzle.h"
#include "schedules/tensorize.h"

namespace tilewright::gpu {
namespace {

using To = steps::Bind::To;

/// Larger steps stay a loop, or the code would outgrow the instruction cache.
constexpr int64_t kMostUnrolled = 1024;
/// Wider reads of narrow operands would take too many registers.
constexpr int64_t kMostHeld = 4;

/// Whether the first step along `axis` leads to the next element in memory.
bool starts_contiguous(const Schedule& schedule, const Stage& stage, const Var& axis) {
  const std::optional<Load> read = main_read(stage);
  if (!read) return false;
  const Index offset =
      schedule.stage(read->buffer).stage.layout.offset(read->indices, read->buffer.shape());
  Substitution at;
  for (const Var& var : vars_in(offset)) at.emplace(var, var.is_size() ? estimate(var) : 0);
  const Index origin = substitute(offset, at);
  at.insert_or_assign(axis, 1);
  return substitute(offset, at) - origin == 1;
}

}  // namespace

const Instruction* instruction_for(const Target& target, const Contraction& contraction) {
  const auto found = std::ranges::find_if(
      target.instructions, [&](const Instruction* each) { return fits(*each, contraction); });
  return found != target.instructions.end() ? *found : nullptr;
}

Operand with_fetch(const ScheduleBuilder& builder, Operand operand) {
  const Schedule& schedule = builder.schedule;
  const Stage& stage = schedule.find(operand.name)->stage;
  const Var side = stage.axes()[operand.side_axis];
  const Var depth = stage.axes()[operand.depth_axis];
  const int64_t run = run_length(stage.tensor.type());
  const int64_t along_side = vector_width(schedule, stage, side, run);
  const int64_t along_depth = vector_width(schedule, stage, depth, run);
  Fetch& fetch = operand.fetch;
  fetch.width = std::max(along_side, along_depth);
  fetch.is_transposed = fetch.width > 1 ? along_side > along_depth
                                        : starts_contiguous(schedule, stage, side) &&
                                              !starts_contiguous(schedule, stage, depth);
  fetch.is_async = builder.target.sm >= kFirstAsyncSm && fetch.width > 1 &&
                   fetch.width * byte_size(stage.tensor.type()) >= 4 &&
                   is_plain_copy(stage.values().front());
  return operand;
}

void fill_operand(ScheduleBuilder& builder, const Operand& operand, const LoopName& site,
                  int64_t threads) {
  const ScheduledStage stage = builder.stage(operand.name);
  const Fetch& fetch = operand.fetch;
  const int near = fetch.is_transposed ? operand.side_axis : operand.depth_axis;
  const int far = fetch.is_transposed ? operand.depth_axis : operand.side_axis;
  const Layout layout = Layout::with_last(stage.stage.tensor.rank(), near);
  if (near < far)
    builder.schedule.apply(steps::SetLayout{operand.name, layout.parts(stage.stage.tensor.rank())});
  builder.schedule.apply(steps::ComputeAt{operand.name, site});
  StageLoops loops(builder.schedule, operand.name);
  spread_over_tile(builder, loops, {stage.axis_names[far]}, stage.axis_names[near], fetch.width,
                   threads);
}

void swizzle_tiles(ScheduleBuilder& builder, const Names& stages) {
  const std::vector<Nest> nests = plan_nests(builder.schedule);
  Names fitting = stages;
  std::erase_if(fitting, [&](const std::string& name) {
    const Buffer& stored = nest_of(nests, builder.stage(name).stage.tensor).storage.buffer;
    return !can_swizzle(stored.type(), stored.shape());
  });
  for (const std::string& name : fitting) builder.schedule.apply(steps::Swizzle{name});
}

void spread_over_tile(ScheduleBuilder& builder, StageLoops& loops, Names far, std::string near,
                      int64_t width, int64_t threads) {
  // Fused as they are, two axes would also be stored as one.
  const Names lanes =
      width > 1 ? builder.split_lanes(loops, near, width) : Names{loops.split_off(near, 1, "lane")};
  far.push_back(std::move(near));
  loops.move_inside(chain({far, lanes}));
  std::string item = loops.fuse(far, "item");
  builder.bind(loops, {loops.split_off(item, threads, "thread")}, To::Threads);
  builder.unroll(loops, {item});
}

std::optional<std::string> share_read(ScheduleBuilder& builder, const std::string& reader,
                                      const Buffer& tensor, const LoopName& site, int64_t threads,
                                      int64_t lanes) {
  try {
    ScheduleBuilder trial = builder;
    Schedule& schedule = trial.schedule;
    const std::string source = schedule.stage(tensor).name;
    std::string copy = source;
    if (schedule.stage(tensor).stage.as<Map>() == nullptr ||
        !contains(trial.helpers_of(reader), source)) {
      copy = fresh_stage_name(schedule, source + "_shared");
      schedule.apply(steps::CacheRead{source, reader, copy});
    }
    const ScheduledStage stage = trial.stage(copy);
    const std::optional<int> near = innermost_axis(stage.stage);
    if (!near) return std::nullopt;
    // What one thread reads at once is a row, and the rows are swizzled.
    const int64_t run = run_length(tensor.type());
    if (lanes > run) {
      schedule.apply(steps::SetLayout{
          copy, Layout::blocked(tensor.rank(), *near, lanes).parts(tensor.rank())});
      schedule.apply(steps::Swizzle{copy});
    }
    schedule.apply(steps::ComputeAt{copy, site});
    Names far = stage.axis_names;
    far.erase(far.begin() + *near);
    StageLoops loops(schedule, copy);
    spread_over_tile(trial, loops, far, stage.axis_names[*near],
                     vector_width(schedule, stage.stage, stage.stage.axes()[*near], run), threads);
    if (!fits_in_shared_memory(trial.schedule, builder.target)) return std::nullopt;
    builder.schedule = std::move(trial.schedule);
    return *builder.done.insert(copy).first;
  } catch (const ScheduleError&) {
    return std::nullopt;
  }
}

int64_t TileProductBuilder::neighbours(size_t side) const {
  if (tile_.instruction != nullptr) {
    const Instruction::Side& share = tile_.instruction->sides[side];
    return share.element_stride == 1 ? share.elements : 1;
  }
  const DType type = builder_.stage(operands_[side].name).stage.tensor.type();
  return operands_[side].fetch.is_transposed
             ? dividing_width(tile_.sides[side].elements, std::min(run_length(type), kMostHeld))
             : 1;
}

LoopName TileProductBuilder::share_out(StageLoops& loops, std::array<std::string, 2> sides,
                                       size_t near_side) {
  Names warps;
  Names threads;
  Names unrolled;
  Names lanes;
  for (size_t side = 0; side < 2; ++side) {
    const MatrixTile::Side& share = tile_.sides[side];
    const int64_t width = neighbours(side);
    if (side == near_side) {
      lanes = builder_.split_lanes(loops, sides[side], width);
    } else if (width > 1) {
      unrolled.push_back(loops.split_off(sides[side], width, "next"));
    }
    threads.push_back(loops.split_off(sides[side], share.threads, "thread"));
    unrolled.push_back(loops.split_off(sides[side], share.elements / width, "total"));
    warps.push_back(sides[side]);
  }
  // Neighbouring threads store neighbouring elements, unless tensor cores fix their places.
  if (tile_.instruction == nullptr && near_side == 0) std::swap(threads[0], threads[1]);
  loops.move_inside(chain({warps, threads, unrolled, lanes}));
  builder_.bind(loops, chain({warps, threads}), To::Threads);
  builder_.unroll(loops, unrolled);
  return loops[threads.back()];
}

LoopName TileProductBuilder::multiply(const std::string& product, std::array<std::string, 2> sides,
                                      const LoopName& site) {
  Schedule& schedule = builder_.schedule;
  const Instruction* instruction = tile_.instruction;
  Names copies;
  for (size_t side = 0; side < 2 && instruction == nullptr; ++side) {
    copies.push_back(fresh_stage_name(schedule, operands_[side].name + "_held"));
    schedule.apply(steps::CacheRead{operands_[side].name, product, copies.back()});
  }
  schedule.apply(steps::ComputeAt{product, site});
  StageLoops loops(schedule, product);
  auto& [row, column] = sides;
  std::string step = builder_.stage(product).axis_names.back();
  const int64_t width =
      instruction != nullptr
          ? instruction->depth
          : std::min(run_length(builder_.stage(operands_[0].name).stage.tensor.type()), kMostHeld);
  const std::string inner = loops.split_off(step, width, "in");
  const std::string run = loops.split_off(step, tile_.depth / width, "run");
  if (instruction != nullptr) {
    const Names pairs{loops.split_off(row, instruction->sides[0].elements, "half"),
                      loops.split_off(column, instruction->sides[1].elements, "pair")};
    loops.move_inside(chain({{step, run, row, column, inner}, pairs}));
    builder_.unroll(loops, chain({{run, row, column}, pairs}));
    schedule.apply(steps::Tensorize{loops[inner], std::string(instruction->name)});
    return loops[step];
  }
  loops.move_inside({step, run, inner, row, column});
  builder_.unroll(loops, {inner, row, column});
  if (tile_.sides[0].elements * tile_.sides[1].elements * tile_.depth <= kMostUnrolled)
    builder_.unroll(loops, {run});
  for (size_t side = 0; side < 2; ++side) hold(copies[side], side, width, loops[run]);
  return loops[step];
}

void TileProductBuilder::hold(const std::string& copy, size_t side, int64_t depth,
                              const LoopName& site) {
  const Operand& operand = operands_[side];
  builder_.schedule.apply(steps::ComputeAt{copy, site});
  const Names axes = builder_.stage(copy).axis_names;
  Names order{axes[operand.side_axis], axes[operand.depth_axis]};
  if (operand.fetch.is_transposed) std::swap(order[0], order[1]);
  StageLoops loops(builder_.schedule, copy);
  const Names lanes =
      builder_.split_lanes(loops, order[1], operand.fetch.is_transposed ? neighbours(side) : depth);
  loops.move_inside(chain({order, lanes}));
  builder_.unroll(loops, order);
  builder_.done.insert(copy);
}

}  // namespace tilewright::gpu
