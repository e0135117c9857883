#include "schedules/gpu/matrix_nest.h"

#include <algorithm>

#include "ir/lanes.h"
#include "schedules/async_copy.h"
#include "schedules/check_bindings.h"
#include "schedules/gpu/accesses.h"

namespace tilewright::gpu {
namespace {

using To = steps::Bind::To;

/// Blocks that run together cover so many rows of tiles, and find their operands in the cache.
constexpr int64_t kMostRowsInGroup = 8;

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
  MatrixBuilder(ScheduleBuilder& builder, const Product& product, ScheduledStage root, Roles roles)
      : builder_(builder),
        schedule_(builder.schedule),
        product_(product.name),
        tile_(product.tile),
        operands_{with_fetch(builder, product.operands[0]),
                  with_fetch(builder, product.operands[1])},
        tiles_(builder, tile_, operands_),
        root_(std::move(root)),
        roles_(std::move(roles)),
        near_side_(
            contains(roles_.sides[1], root_.axis_names[innermost_axis(root_.stage).value_or(0)])
                ? 1
                : 0) {}

  void run() {
    const Names axes = builder_.stage(product_).axis_names;
    const LoopName step = tiles_.multiply(product_, {axes.end()[-3], axes.end()[-2]}, build_root());
    for (const Operand& operand : operands_) {
      fill_operand(builder_, operand, step, tile_.thread_count());
      // Without tensor cores, a transposed operand is only ever read along its rows.
      if (tile_.instruction != nullptr || !operand.fetch.is_transposed)
        swizzled_.push_back(operand.name);
    }
    swizzle_tiles(builder_, swizzled_);
    if (estimate(builder_.stage(product_).stage.reduced_axes()[0].extent()) > tile_.depth)
      fetch_ahead();
  }

 private:
  /// What passes through shared memory, so that the root can store whole vectors.
  enum class Staging : uint8_t { Nothing, Sums, Results };

  [[nodiscard]] Index extent_of(const Names& axes) const {
    return element_count(map_each(axes, [&](const std::string& name) {
      return root_.stage.tensor
          .shape()[std::ranges::find(root_.axis_names, name) - root_.axis_names.begin()];
    }));
  }

  /// The lanes of the root's widest store.
  [[nodiscard]] int64_t store_width() const {
    Names together;
    for (const std::string& axis : spatial_loops(root_)) {
      if (contains(roles_.sides[near_side_], axis)) {
        together.push_back(axis);
      } else if (extent_of({axis}) != 1) {
        together.clear();
      }
    }
    // Each thread has a vector, and can read its sums without a conflict.
    const DType sums = builder_.stage(product_).stage.tensor.type();
    return dividing_width(
        extent_of(together),
        std::min({run_length(root_.stage.tensor.type()), 2 * run_length(sums),
                  tile_.sides[near_side_].extent(), tile_.area() / tile_.thread_count()}));
  }

  Staging choose_staging() {
    const auto has_room = [&](const Stage& stage) {
      return tile_.area() * byte_size(stage.tensor.type()) <=
             builder_.target.gpu.block_shared_bytes;
    };
    const bool is_matrix =
        root_.stage.layout.is_plain() && roles_.sides[1].size() == 1 &&
        chain({roles_.batch, roles_.sides[0], roles_.sides[1]}) == root_.axis_names;
    std::vector<Staging> options;
    if (has_room(builder_.stage(product_).stage)) {
      options.push_back(Staging::Sums);
    } else if (is_matrix && has_room(root_.stage)) {
      options.push_back(Staging::Results);
    }
    // Without tensor cores the threads fill whole sectors anyway.
    const bool pays = tile_.instruction != nullptr ||
                      (tiles_.neighbours(0) * tiles_.neighbours(1) == 1 && store_width() > 1);
    options.insert(pays ? options.end() : options.begin(), Staging::Nothing);
    return builder_.choose(root_.name, "staging", options);
  }

  /// Returns the loop over the threads that hold the accumulators.
  LoopName build_root() {
    const Staging staging = choose_staging();
    const std::string staged = fresh_stage_name(schedule_, root_.name + "_staged");
    if (staging == Staging::Sums) schedule_.apply(steps::CacheRead{product_, root_.name, staged});
    if (staging == Staging::Results) schedule_.apply(steps::CacheWrite{root_.name, staged});

    StageLoops loops(schedule_, root_.name);
    loops.move_inside(chain({roles_.batch, roles_.sides[0], roles_.sides[1]}));
    std::array outer = joined_sides(loops);
    const std::array inner{loops.split_off(outer[0], tile_.sides[0].extent(), "tile"),
                           loops.split_off(outer[1], tile_.sides[1].extent(), "tile")};
    Names blocks = chain({roles_.batch, {outer[0], outer[1]}});
    if (const int64_t rows = rows_in_group(); rows > 1)
      blocks.push_back(loops.split_off(blocks.end()[-2], rows, "group"));
    loops.move_inside(chain({blocks, {inner[0], inner[1]}}));
    builder_.bind(loops, blocks, To::Blocks);
    if (staging == Staging::Nothing) return tiles_.share_out(loops, inner, near_side_);

    spread_over_tile(builder_, loops, {inner[1 - near_side_]}, inner[near_side_], store_width(),
                     tile_.thread_count());
    builder_.done.insert(swizzled_.emplace_back(staged));
    const ScheduledStage stage = builder_.stage(staged);
    const int rank = stage.stage.tensor.rank();
    if (near_side_ == 0)
      schedule_.apply(steps::SetLayout{staged, Layout::with_last(rank, rank - 2).parts(rank)});
    schedule_.apply(steps::ComputeAt{staged, loops[blocks.back()]});
    StageLoops own(schedule_, staged);
    return tiles_.share_out(own,
                            staging == Staging::Results ? joined_sides(own)
                                                        : std::array{stage.axis_names[rank - 2],
                                                                     stage.axis_names[rank - 1]},
                            near_side_);
  }

  std::array<std::string, 2> joined_sides(StageLoops& loops) const {
    return {loops.fuse(roles_.sides[0], "row"), loops.fuse(roles_.sides[1], "column")};
  }

  /// In row-major order, the blocks of one wave would sweep all of a wide second operand.
  int64_t rows_in_group() {
    const Index rows = ceil_div(extent_of(roles_.sides[0]), tile_.sides[0].extent());
    const int64_t columns = ceil_div(estimate(extent_of(roles_.sides[1])), tile_.sides[1].extent());
    if (columns <= kMostRowsInGroup ||
        estimate(rows) * columns <= builder_.target.gpu.multiprocessors)
      return 1;
    int64_t count = kMostRowsInGroup;
    while (floor_mod(rows, count) != 0) --count;
    return count == 1 ? 1 : builder_.choose(root_.name, "group", std::vector<int64_t>{count, 1});
  }

  void fetch_ahead() {
    const std::vector<Nest> nests = plan_nests(schedule_);
    const auto are_async = map_each(operands_, [&](const Operand& operand) {
      return operand.fetch.is_async &&
             can_copy_async(nest_of(nests, builder_.stage(operand.name).stage.tensor), nests);
    });
    const int64_t buffers =
        contains(are_async, true) ? builder_.choose(product_, "buffers", tile_.buffers) : 2;
    for (size_t side = 0; side < 2; ++side)
      schedule_.apply(steps::DoubleBuffer{operands_[side].name, are_async[side],
                                          are_async[side] ? buffers : 2});
  }

  ScheduleBuilder& builder_;
  Schedule& schedule_;
  std::string product_;
  const MatrixTile& tile_;
  std::array<Operand, 2> operands_;
  TileProductBuilder tiles_;
  ScheduledStage root_;
  Roles roles_;
  /// The side along which the root lies in memory.
  size_t near_side_;
  Names swizzled_;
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
    MatrixBuilder(trial, product, stage, *roles).run();
    if (!fits_in_shared_memory(trial.schedule, builder.target)) return false;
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
