#include "schedules/gpu/matrix_nest.h"

#include <algorithm>

#include "ir/lanes.h"
#include "schedules/async_copy.h"
#include "schedules/check_bindings.h"
#include "schedules/tensorize.h"

namespace tilewright::gpu {
namespace {

using To = steps::Bind::To;

/// Larger steps stay a loop, or the code would outgrow the instruction cache.
constexpr int64_t kMostUnrolled = 1024;

/// The root's axes, by what they move in the product.
struct Roles {
  Names batch;
  std::array<Names, 2> sides;
};

std::optional<Roles> find_roles(const ScheduledStage& root, const Load& read) {
  const std::vector<Var> axes = root.stage.axes();
  std::vector<bool> is_taken(axes.size());
  Roles roles;
  for (size_t i = 0; i < read.indices.size(); ++i) {
    std::vector<Index> parts;
    Shape extents;
    const size_t from_end = read.indices.size() - i;
    Names& names = from_end > 2 ? roles.batch : roles.sides[2 - from_end];
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      if (!uses(read.indices[i], axes[axis])) continue;
      if (is_taken[axis]) return std::nullopt;
      is_taken[axis] = true;
      parts.emplace_back(axes[axis]);
      extents.push_back(axes[axis].extent());
      names.push_back(root.axis_names[axis]);
    }
    if (ravel(parts, extents) != read.indices[i]) return std::nullopt;
  }
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (!is_taken[axis] && axes[axis].extent() != 1) return std::nullopt;
  }
  return roles.sides[0].empty() || roles.sides[1].empty() ? std::nullopt : std::optional(roles);
}

class MatrixBuilder {
 public:
  MatrixBuilder(ScheduleBuilder& builder, const Product& product)
      : builder_(builder),
        schedule_(builder.schedule),
        product_(product),
        tile_(product.tile),
        run_(std::min(
            kWidestAccessBytes / byte_size(builder.stage(product.operands[0]).stage.tensor.type()),
            tile_.depth)) {}

  void run(const ScheduledStage& root, const Roles& roles) {
    const LoopName step = build_product(build_root(root, roles));
    for (size_t side = 0; side < 2; ++side) build_fill(side, step);
    const std::vector<Nest> nests = plan_nests(schedule_);
    const auto are_plain = map_each(product_.operands, [&](const std::string& name) {
      return can_copy_async(nest_of(nests, builder_.stage(name).stage.tensor), nests);
    });
    if (estimate(builder_.stage(product_.name).stage.reduced_axes()[0].extent()) <= tile_.depth)
      return;
    for (size_t side = 0; side < 2; ++side) {
      const std::string& name = product_.operands[side];
      const bool may_be_async = are_plain[side] && builder_.target.sm >= kFirstAsyncSm;
      schedule_.apply(steps::DoubleBuffer{
          name, may_be_async && builder_.choose(name, "async", std::vector{true, false})});
    }
  }

 private:
  /// Returns its innermost loop over threads.
  LoopName build_root(const ScheduledStage& root, const Roles& roles) {
    StageLoops loops(schedule_, root.name);
    const Layout::Part last = root.stage.layout.parts(root.stage.tensor.rank()).back();
    const size_t near_side = contains(roles.sides[1], root.axis_names[last.axis]) ? 1 : 0;
    const bool has_lanes = tile_.instruction == nullptr && last.block > 1 &&
                           tile_.accumulators[near_side] % last.block == 0;
    loops.move_inside(chain({roles.batch, roles.sides[0], roles.sides[1]}));

    Names blocks = roles.batch;
    Names threads;
    Names in_warp;
    Names unrolled;
    Names lanes;
    for (size_t side = 0; side < 2; ++side) {
      std::string loop = loops.fuse(roles.sides[side], side == 0 ? "row" : "column");
      if (tile_.instruction != nullptr) {
        const Instruction::Side& share = tile_.instruction->sides[side];
        const bool are_neighbours = share.element_stride == 1;
        if (are_neighbours) lanes = {loops.split_off(loop, share.elements, "pair")};
        in_warp.push_back(loops.split_off(loop, share.threads, side == 0 ? "group" : "member"));
        unrolled.push_back(loops.split_off(
            loop, tile_.accumulators[side] * (are_neighbours ? 1 : share.elements), "total"));
        threads.push_back(loops.split_off(loop, tile_.threads[side], "warp"));
      } else {
        const int64_t width = has_lanes && side == near_side ? last.block : 1;
        if (width > 1) lanes = {loops.split_off(loop, width, "lane")};
        threads.push_back(loops.split_off(loop, tile_.threads[side], "thread"));
        unrolled.push_back(loops.split_off(loop, tile_.accumulators[side] / width, "total"));
      }
      blocks.push_back(loop);
    }
    // Neighbouring threads store neighbouring elements, or neighbouring blocks of them.
    if (tile_.instruction == nullptr && (near_side == 0) != has_lanes)
      std::swap(threads[0], threads[1]);
    append(threads, in_warp);
    loops.move_inside(chain({blocks, threads, unrolled, lanes}));
    builder_.bind(loops, blocks, To::Blocks);
    builder_.bind(loops, threads, To::Threads);
    builder_.unroll(loops, unrolled);
    for (const std::string& lane : lanes) schedule_.apply(steps::Vectorize{loops[lane]});
    return loops[threads.back()];
  }

  /// Returns the loop over its steps.
  LoopName build_product(const LoopName& site) {
    const Names axes = builder_.stage(product_.name).axis_names;
    std::array<std::string, 2> copies;
    for (size_t side = 0; side < 2 && tile_.instruction == nullptr; ++side) {
      copies[side] = fresh_stage_name(schedule_, product_.operands[side] + "_held");
      schedule_.apply(steps::CacheRead{product_.operands[side], product_.name, copies[side]});
    }
    schedule_.apply(steps::ComputeAt{product_.name, site});
    StageLoops loops(schedule_, product_.name);
    std::string row = axes.end()[-3];
    std::string column = axes.end()[-2];
    std::string step = axes.back();
    const int64_t width = tile_.instruction != nullptr ? tile_.instruction->depth : run_;
    const std::string inner = loops.split_off(step, width, "in");
    const std::string run = loops.split_off(step, tile_.depth / width, "run");
    if (tile_.instruction != nullptr) {
      const Names pairs{loops.split_off(row, tile_.instruction->sides[0].elements, "half"),
                        loops.split_off(column, tile_.instruction->sides[1].elements, "pair")};
      loops.move_inside(chain({{step, run, row, column, inner}, pairs}));
      builder_.unroll(loops, chain({{run, row, column}, pairs}));
      schedule_.apply(steps::Tensorize{loops[inner], std::string(tile_.instruction->name)});
      return loops[step];
    }
    loops.move_inside({step, run, inner, row, column});
    builder_.unroll(loops, {inner, row, column});
    if (tile_.accumulators[0] * tile_.accumulators[1] * tile_.depth <= kMostUnrolled)
      builder_.unroll(loops, {run});
    for (const std::string& copy : copies) {
      const Names names = builder_.stage(copy).axis_names;
      schedule_.apply(steps::SetLayout{copy, Layout().parts(static_cast<int>(names.size()))});
      schedule_.apply(steps::ComputeAt{copy, loops[run]});
      schedule_.apply(steps::Unroll{{copy, names.end()[-2]}});
      schedule_.apply(steps::Vectorize{{copy, names.back()}});
      builder_.done.insert(copy);
    }
    return loops[step];
  }

  void build_fill(size_t side, const LoopName& step) {
    const std::string& name = product_.operands[side];
    const Names axes = builder_.stage(name).axis_names;
    const auto rank = static_cast<int>(axes.size());
    std::vector<Layout::Part> parts = Layout::blocked(rank, rank - 1, run_).parts(rank);
    std::swap(parts[rank - 2], parts[rank - 1]);
    schedule_.apply(steps::SetLayout{name, parts});
    schedule_.apply(steps::ComputeAt{name, step});

    StageLoops loops(schedule_, name);
    std::string row = axes.end()[-2];
    std::string run = axes.back();
    const std::string lane = loops.split_off(run, run_, "lane");
    // Eight rows fill all the banks. Where rows lie far apart, a warp takes several runs of each.
    const std::string near_row = loops.split_off(row, 8, "near");
    const Names items =
        product_.has_far_rows[side] ? Names{row, run, near_row} : Names{run, row, near_row};
    loops.move_inside(chain({items, {lane}}));
    std::string item = loops.fuse(items, "item");
    builder_.bind(loops, {loops.split_off(item, tile_.thread_count(), "thread")}, To::Threads);
    builder_.unroll(loops, {item});
    schedule_.apply(steps::Vectorize{loops[lane]});
  }

  ScheduleBuilder& builder_;
  Schedule& schedule_;
  const Product& product_;
  const MatrixTile& tile_;
  /// The elements of an operand that lie together along the sum.
  int64_t run_;
};

}  // namespace

bool build_matrix_nest(ScheduleBuilder& builder, const Product& product, const std::string& root) {
  const ScheduledStage stage = builder.stage(root);
  const Buffer accumulators = builder.stage(product.name).stage.tensor;
  const std::vector<Load> reads = stage.stage.reads();
  if (stage.stage.as<Map>() == nullptr ||
      std::ranges::count(reads, accumulators, &Load::buffer) != 1 ||
      builder.schedule.readers_of(accumulators).size() != 1 ||
      builder.schedule.step_loop_around(stage))
    return false;
  const std::optional<Roles> roles =
      find_roles(stage, *std::ranges::find(reads, accumulators, &Load::buffer));
  if (!roles) return false;
  // Where indices do not simplify, as some with symbolic sizes, a piece is not the tile.
  try {
    ScheduleBuilder trial = builder;
    MatrixBuilder(trial, product).run(stage, *roles);
    plan_nests(trial.schedule);
    builder.schedule = std::move(trial.schedule);
    builder.done = std::move(trial.done);
    return true;
  } catch (const ScheduleError&) {
    return false;
  }
}

void finish_product(ScheduleBuilder& builder, const Product& product) {
  if (builder.stage(product.name).attachment) return;
  Product local = product;
  local.name = fresh_stage_name(builder.schedule, product.name + "_tile");
  builder.schedule.apply(steps::CacheWrite{product.name, local.name});
  ensure(build_matrix_nest(builder, local, product.name), "a product's own copy takes its tiles");
}

}  // namespace tilewright::gpu
