#include "schedules/cpu/register_tile.h"

#include <algorithm>
#include <bit>
#include <set>

#include "schedules/common/ranking.h"
#include "schedules/cpu/matrix_tiles.h"

namespace tilewright {
namespace {

using Access = Workload::Access;
using Source = Workload::Source;

constexpr size_t kTilesOffered = 12;
constexpr int64_t kMostVectors = 8;
/// Each panel of packed weights in a tile is a stream from memory, and one core needs several.
constexpr int64_t kMostVectorsOfPanels = 12;
/// The shuffles that one vector takes when a tile is transposed in registers.
constexpr double kTransposeOperations = 5;
/// For each lane that has an address of its own.
constexpr double kGatherOperations = 4;
/// A store to a part of a cache line whose other parts are written much later.
constexpr double kPartialLineOperations = 4;
/// Without reuse between rows, a tile only has to hide latency.
constexpr int64_t kMostPlainAccumulators = 14;
/// The rows of a stencil's tile are as many streams of memory, and may all fall into one cache set.
constexpr int64_t kStencilRows = 8;
/// Rows pay if neighbours have this part of their instructions in common.
constexpr double kLeastSharedPart = 0.2;
constexpr int64_t kLongestTransposedRow = 16;
/// Vectors along the channels of interleaved pixels come round after this many.
constexpr int64_t kChannels = 3;
/// An access of up to this many operations is a few whole vectors and their shuffles.
constexpr double kMostShuffledOperations = 8;
/// Copying an operand pays once each of its elements is used this often.
constexpr double kReuseWorthPacking = 16;

// Cycles that a tile takes beside its loads and arithmetic.
/// For each load in a step, because loads and arithmetic do not overlap perfectly.
constexpr double kCyclesPerLoad = 0.1;
/// For setting up the accumulators and the loop of a reduction.
constexpr double kSetUpCycles = 20;
/// For one iteration of a map's loop, which only breaks ties.
constexpr double kLoopCycles = 0.01;

// Factors on the time of a tile.
/// Rows along an outer axis lie far apart in memory.
constexpr double kFarRowsPenalty = 1.1;
/// A partial panel makes the tasks uneven.
constexpr double kPartialPanelPenalty = 1.02;
/// For each vector of a map, which gains little from a larger tile while its code grows.
constexpr double kCodeGrowthPenalty = 0.01;
/// For each vector of a reduction without reuse: one more stream for the prefetcher to follow.
constexpr double kStreamPenalty = 0.03;

double reuse_of(const Workload& work, const Access& access) {
  double reuse = 1;
  for (const Workload::Axis& axis : work.axes) {
    if (!access.uses(axis)) reuse *= static_cast<double>(axis.extent);
  }
  return reuse;
}

/// The load or store instructions that one vector along `axis` takes, if a tile has a multiple of
/// `period` vectors.
double memory_operations(const Access& access, const Workload::Axis& axis, int64_t lanes,
                         int64_t period = 1) {
  const Var lane("lane", lanes);
  const Var vector("vector", ceil_div(axis.extent, lanes * period));
  const Substitution by_lanes{{axis.var, Index(vector) * lanes * period + lane}};
  const Index offset =
      substitute(access.layout.offset(access.indices, access.tensor.shape()), by_lanes);
  std::vector<Term> moving;
  for (const Term& term : offset.terms()) {
    const std::vector<Var> vars = vars_in(Index(term.atom));
    if (!contains(vars, lane)) continue;
    if (vars.size() > 1 || term.atom->has_loads)
      return kGatherOperations * static_cast<double>(lanes);
    moving.push_back(term);
  }
  const Index spread = Index::sum(std::move(moving));
  if (spread == 0 || spread == lane) return 1;
  const Interval range = spread.bounds();
  const int64_t used = std::min(lanes, axis.extent);
  return 2.0 * static_cast<double>(std::min((range.high - range.low) / lanes + 1, used));
}

/// For each access: whether another makes the same read one step further along
/// `axis`, as in a stencil. In a tile with rows along it, the two share all but one of their reads.
std::vector<bool> find_overlaps(const Workload& work, const Workload::Axis& axis) {
  const Substitution one_further{{axis.var, Index(axis.var) + 1}};
  return map_each(work.accesses, [&](const Access& access) {
    if (work.has_reduction || access.source == Source::Result || !access.uses(axis)) return false;
    const std::vector<Index> next = substituter(one_further)(access.indices);
    return std::ranges::any_of(work.accesses, [&](const Access& other) {
      return other.name == access.name && other.indices == next;
    });
  });
}

/// The tiles that have one vector axis.
class TileFamily {
 public:
  TileFamily(const Workload& work, const Target& target, std::optional<size_t> vector_axis,
             bool is_wide = false)
      : work_(work), core_(target.core), base_{vector_axis} {
    if (vector_axis) choose_lanes(work.axes[*vector_axis], is_wide);
    for (const Access& access : work.accesses) {
      double cost = vector_axis
                        ? memory_operations(access, work.axes[*vector_axis], base_.lanes, period_)
                        : 1;
      if (vector_axis && can_be_packed(work, access, *vector_axis)) {
        const double copying = std::min(cost, kTransposeOperations) + 2;
        if (!access.is_weights())
          packing_cycles_ += copying * elements_of(access) / static_cast<double>(base_.lanes);
        cost = 1;
      }
      if (cost > kTransposeOperations && reduces_short_rows_of(access)) {
        base_.transposes_rows = true;
        cost = kTransposeOperations;
      }
      costs_.push_back(cost);
    }
    for (size_t axis = work.spatial_axes(); axis-- > 0;) {
      if (axis == vector_axis || work.axes[axis].extent == 1 || work.axes[axis].is_irregular ||
          work.axes[axis].is_sequential)
        continue;
      const std::vector<bool> overlaps = find_overlaps(work, work.axes[axis]);
      for (size_t i = 0; i < costs_.size(); ++i) {
        if (can_transpose(i, axis)) transposable_.emplace(i, axis);
        if (overlaps[i]) overlapping_.emplace(i, axis);
      }
      if (makes_rows(axis) && (row_axes_.empty() || work.is_contraction)) row_axes_.push_back(axis);
    }
  }

  void add_tiles(std::vector<RegisterTile>& tiles) const {
    const int64_t all_vectors = ceil_div(extent_of(base_.vector_axis), base_.lanes);
    const int64_t most_vectors = std::min(most_vectors_in_tile(), all_vectors);
    const int64_t block = period_ > 1 ? period_ : vectors_in_result_block();
    for (RegisterTile tile = base_; tile.vectors <= most_vectors; ++tile.vectors) {
      const bool needs_power_of_two = is_across_ || !work_.has_reduction;
      if (block > 1 ? tile.vectors != std::min(block, most_vectors)
                    : needs_power_of_two && (tile.vectors == 3 || tile.vectors > 4)) {
        continue;
      }
      if (!suits_panels(tile)) continue;
      add_if_it_fits(tile, tiles);
      if (tile.transposes_rows) continue;
      for (const size_t axis : row_axes_) add_taller_tiles(tile, axis, tiles);
    }
  }

 private:
  void choose_lanes(const Workload::Axis& axis, bool is_wide) {
    const auto whole = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(axis.extent)));
    const auto lanes_up_to = [&](int64_t most) {
      return axis.is_symbolic ? most : std::min(most, whole);
    };
    const auto gains_from_period = [&](const Access& access) {
      return memory_operations(access, axis, work_.lanes, kChannels) <
             memory_operations(access, axis, work_.lanes);
    };
    if (!work_.is_contraction &&
        (axis.has_three_channels || std::ranges::any_of(work_.accesses, gains_from_period)))
      period_ = kChannels;
    const auto is_dense = [&](const Access& access) {
      return memory_operations(access, axis, lanes_up_to(work_.narrow_lanes), period_) <=
             (work_.has_reduction ? 1 : kMostShuffledOperations);
    };
    const bool is_narrow =
        work_.narrow_lanes > work_.lanes && std::ranges::all_of(work_.accesses, is_dense);
    base_.lanes = lanes_up_to(is_narrow ? work_.narrow_lanes : work_.lanes);
    if (is_wide) base_.lanes = lanes_up_to(work_.widest_lanes);
    registers_per_value_ = static_cast<double>(ceil_div(base_.lanes, work_.narrow_lanes));
    is_across_ = axis.is_reduced;
  }

  [[nodiscard]] bool reduces_short_rows_of(const Access& access) const {
    const Workload::Axis& row = work_.axes.back();
    return access.is_hot && !is_across_ && work_.spatial_axes() + 1 == work_.axes.size() &&
           !row.is_symbolic && row.extent > 2 && row.extent <= kLongestTransposedRow &&
           base_.lanes <= kLongestTransposedRow && !work_.has_ragged_range &&
           is_contiguous(access, row, base_.lanes);
  }

  [[nodiscard]] bool gathers_ragged_range() const {
    const double gather = kGatherOperations * static_cast<double>(base_.lanes);
    return is_across_ && work_.has_ragged_range && contains(costs_, gather);
  }

  [[nodiscard]] int64_t most_vectors_in_tile() const {
    if (base_.transposes_rows) return 1;
    if (period_ > 1) return period_;
    // Most ranges that data decides are short, and the cases of a short axis fill a tile.
    if ((is_across_ && work_.has_ragged_range) || !work_.unrolled_axes.empty()) return 1;
    return has_panels() ? kMostVectorsOfPanels : kMostVectors;
  }

  [[nodiscard]] bool has_panels() const {
    return base_.vector_axis && std::ranges::any_of(work_.accesses, [&](const Access& access) {
             return panel_width(access, work_.axes[*base_.vector_axis]) > 0;
           });
  }

  /// A tile takes whole panels of packed weights, or an even part of one.
  [[nodiscard]] bool suits_panels(const RegisterTile& tile) const {
    const int64_t width = tile.lanes * tile.vectors;
    return !tile.vector_axis || std::ranges::all_of(work_.accesses, [&](const Access& access) {
      const int64_t panel = panel_width(access, work_.axes[*tile.vector_axis]);
      return panel % width == 0 || width % panel == 0;
    });
  }

  void add_taller_tiles(RegisterTile tile, size_t axis, std::vector<RegisterTile>& tiles) const {
    tile.row_axis = axis;
    const int64_t most_rows =
        std::min<int64_t>(extent_of(axis), is_across_ ? kMostVectors : core_.vector_registers);
    for (tile.rows = 2; tile.rows <= most_rows; ++tile.rows) {
      const bool is_square = tile.rows == std::min(base_.lanes, most_rows);
      const int64_t plain_rows = fits_in_registers(axis) ? most_rows : kStencilRows;
      const bool is_full = !work_.unrolled_axes.empty() || period_ > 1;
      const bool suits_stencil =
          is_full ? tile.rows == 2 && shares_work(axis)
                  : tile.rows == plain_rows || (tile.rows == kStencilRows / 2 && shares_work(axis));
      if (work_.has_reduction || (transposable_.empty() || is_full ? suits_stencil : is_square))
        add_if_it_fits(tile, tiles);
    }
  }

  [[nodiscard]] double elements_of(const Access& access) const {
    double count = 1;
    for (const Workload::Axis& axis : work_.axes) count *= static_cast<double>(axis.extent);
    return count / reuse_of(work_, access);
  }

  /// A map that packs an operand fills each block of it in one go.
  [[nodiscard]] int64_t vectors_in_result_block() const {
    if (work_.has_reduction || !base_.vector_axis) return 1;
    const Access& result = work_.accesses.front();
    const std::optional<int> walked = result.axis_walked_by(work_.axes[*base_.vector_axis]);
    return walked ? result.layout.block_of(*walked) / base_.lanes : 1;
  }

  [[nodiscard]] int64_t extent_of(std::optional<size_t> axis) const {
    return axis ? work_.axes[*axis].extent : 1;
  }

  /// Whether all of a small piece of a map is one vector for each step along `axis`. Unrolled, it
  /// stays in registers, and each of its rows has loads of its own for the prefetcher to follow.
  [[nodiscard]] bool fits_in_registers(size_t axis) const {
    int64_t vectors = 1;
    for (size_t i = 0; i < work_.axes.size(); ++i) {
      if (work_.axes[i].is_symbolic) return false;
      vectors *= ceil_div(extent_of(i), i == base_.vector_axis ? base_.lanes : 1);
    }
    return !work_.has_reduction && vectors == extent_of(axis) && vectors <= 2 * kStencilRows;
  }

  [[nodiscard]] bool shares_work(size_t axis) const {
    return work_.axes[axis].shared_instructions > kLeastSharedPart * work_.element_instructions;
  }

  /// The rows of a contraction share an operand. Those of a map transpose an access, or share what
  /// a stencil reads.
  [[nodiscard]] bool makes_rows(size_t axis) const {
    if (fits_in_registers(axis) || shares_work(axis)) return true;
    for (size_t i = 0; i < costs_.size(); ++i) {
      const Access& access = work_.accesses[i];
      const bool is_shared = access.is_hot && !access.uses(work_.axes[axis]);
      if (work_.has_reduction
              ? is_shared || !work_.is_contraction
              : transposable_.contains({i, axis}) || overlapping_.contains({i, axis}))
        return true;
    }
    return false;
  }

  [[nodiscard]] bool can_transpose(size_t access, size_t row_axis) const {
    return !work_.accesses[access].is_hot && costs_[access] > kTransposeOperations &&
           is_contiguous(work_.accesses[access], work_.axes[row_axis], base_.lanes);
  }

  void add_if_it_fits(RegisterTile tile, std::vector<RegisterTile>& tiles) const {
    const int64_t accumulators = tile.vectors * tile.rows * work_.registers_per_accumulator;
    const int64_t operands = (tile.rows > 1 ? tile.vectors : 1) + 1;
    const bool always_fits = tile.vectors * tile.rows == 1 || !work_.has_reduction;
    if (!always_fits && accumulators + operands + work_.temporaries > core_.vector_registers)
      return;
    const int64_t most_plain =
        std::min<int64_t>(kMostPlainAccumulators, core_.vector_registers / 2);
    if (!always_fits && !work_.is_contraction && accumulators > most_plain) return;
    tile.cycles = total_cycles(tile);
    tiles.push_back(tile);
  }

  /// Adds up the full tiles and the smaller ones at the edges.
  [[nodiscard]] double total_cycles(const RegisterTile& tile) const {
    double others = 1;
    for (size_t i = 0; i < work_.spatial_axes(); ++i) {
      if (i != tile.vector_axis && i != tile.row_axis)
        others *= static_cast<double>(work_.axes[i].extent);
    }
    using Pieces = std::vector<std::pair<int64_t, int64_t>>;  // Size and count.
    const auto cut = [](int64_t whole, int64_t size) {
      return Pieces{{size, whole / size}, {whole % size, whole % size > 0 ? 1 : 0}};
    };
    const int64_t all_vectors =
        is_across_ ? tile.vectors : ceil_div(extent_of(tile.vector_axis), tile.lanes);
    double cycles = 0;
    for (const auto& [vectors, across] : cut(all_vectors, tile.vectors)) {
      for (const auto& [rows, down] : cut(extent_of(tile.row_axis), tile.rows)) {
        cycles += static_cast<double>(across * down) * one_tile(tile, vectors, rows);
      }
    }
    if (tile.row_axis && tile.row_axis != row_axes_.front()) cycles *= kFarRowsPenalty;
    if (all_vectors % tile.vectors != 0) cycles *= kPartialPanelPenalty;
    return cycles * others + packing_cycles_;
  }

  [[nodiscard]] double one_tile(const RegisterTile& tile, int64_t vectors, int64_t rows) const {
    const auto accumulators = static_cast<double>(vectors * rows);
    double hot_moves = 0;
    double cold_moves = 0;
    double hot_vectors = 0;
    for (size_t i = 0; i < costs_.size(); ++i) {
      const Access& access = work_.accesses[i];
      const auto copies = [&](std::optional<size_t> axis, int64_t count) {
        return axis && access.uses(work_.axes[*axis]) ? static_cast<double>(count) : 1;
      };
      double cost = costs_[i] * access.frequency;
      if (rows > 2 && transposable_.contains({i, *tile.row_axis})) {
        const bool is_far = access.source == Source::Result && work_.is_contraction;
        cost = std::min(cost,
                        kTransposeOperations + ((is_far ? kPartialLineOperations : 1) *
                                                static_cast<double>(ceil_div(tile.lanes, rows))));
      }
      if (rows > 1 && overlapping_.contains({i, *tile.row_axis})) cost /= static_cast<double>(rows);
      const double moves = cost * copies(tile.vector_axis, vectors) * copies(tile.row_axis, rows);
      (access.is_hot ? hot_moves : cold_moves) += moves;
      if (access.is_hot && tile.vector_axis && access.uses(work_.axes[*tile.vector_axis]))
        hot_vectors += tile.transposes_rows ? 1 : moves;
    }
    const double elements = is_across_ ? static_cast<double>(rows) : accumulators;
    const double shared = rows > 1 ? work_.axes[*tile.row_axis].shared_instructions *
                                         (elements - static_cast<double>(vectors))
                                   : 0;
    const double finish = ((elements * work_.element_instructions - shared) * registers_per_value_ /
                           core_.operation_rate) +
                          (cold_moves / core_.access_rate);
    if (!work_.has_reduction)
      return finish * (1 + kCodeGrowthPenalty * static_cast<double>(vectors)) + kLoopCycles;

    double instructions = accumulators * work_.step_instructions;
    for (const Workload::Preparation& each : work_.preparations) {
      const auto copies = [&](std::optional<size_t> axis, int64_t count) {
        return axis && contains(each.axes, work_.axes[*axis].var) ? static_cast<double>(count) : 1;
      };
      instructions +=
          each.instructions * copies(tile.vector_axis, vectors) * copies(tile.row_axis, rows);
    }
    const double arithmetic = instructions / core_.operation_rate;
    // A contraction streams its vectors from the second-level cache; broadcasts reuse their lines.
    const double streaming = work_.is_contraction ? core_.streaming_cycles * hot_vectors : 0;
    // A short range fills few lanes of a gather, and pays for all. Single elements are no slower.
    const double waiting = gathers_ragged_range()
                               ? static_cast<double>(tile.lanes) * (core_.latency + 1)
                               : core_.latency;
    const double step = std::max({arithmetic, hot_moves / core_.access_rate, streaming, waiting}) +
                        kCyclesPerLoad * hot_moves;
    double steps = work_.reduction_length();
    double overhead = kSetUpCycles;
    if (is_across_) {
      const int64_t extent = extent_of(tile.vector_axis);
      const int64_t width = tile.lanes * tile.vectors;
      steps *= static_cast<double>(ceil_div(extent, width)) / static_cast<double>(extent);
      overhead += (static_cast<double>(rows) + core_.latency) *
                  std::bit_width(static_cast<uint64_t>(width));
    }
    const double streams =
        work_.is_contraction ? 1 : 1 + kStreamPenalty * static_cast<double>(vectors);
    return (steps * step + overhead + finish) * streams;
  }

  const Workload& work_;
  const CoreModel& core_;
  RegisterTile base_;
  bool is_across_ = false;        // The lanes run across the reduction.
  std::vector<size_t> row_axes_;  // Innermost first.
  int64_t period_ = 1;
  double registers_per_value_ = 1;
  double packing_cycles_ = 0;
  std::vector<double> costs_;                         // For each access.
  std::set<std::pair<size_t, size_t>> transposable_;  // An access, and the row axis that allows it.
  std::set<std::pair<size_t, size_t>> overlapping_;   // Likewise.
};

}  // namespace

int64_t RegisterTile::extent_along(size_t axis) const {
  if (axis == vector_axis) return lanes * vectors;
  return (axis == row_axis ? rows : 1) *
         (matrices && axis == matrices->group_axis ? matrices->groups : 1);
}

bool is_contiguous(const Access& access, const Workload::Axis& axis, int64_t lanes) {
  return access.uses(axis) && memory_operations(access, axis, lanes) == 1;
}

bool can_be_packed(const Workload& work, const Access& access, size_t axis) {
  const std::optional<int> walked = access.axis_walked_by(work.axes[axis]);
  if (!walked || !access.is_hot || work.axes[axis].is_reduced) return false;
  if (access.indices[*walked] != work.axes[axis].var) return false;
  if (access.is_packed) return false;
  if (access.source == Source::Constant && access.is_only_read) return true;
  const bool can_change = access.source == Source::Input || access.is_only_read;
  const auto count = std::ranges::count(work.accesses, access.name, &Access::name);
  return can_change && count == 1 && work.is_contraction &&
         reuse_of(work, access) >= kReuseWorthPacking;
}

int64_t panel_width(const Access& access, const Workload::Axis& axis) {
  const std::optional<int> walked = access.axis_walked_by(axis);
  const std::optional<Layout::Part> inner = access.layout.inner_block();
  return access.is_packed && access.is_hot && inner && inner->axis == walked ? inner->block : 0;
}

bool lies_in_panels(const Workload& work, const Access& access, size_t axis) {
  return can_be_packed(work, access, axis) || panel_width(access, work.axes[axis]) > 0;
}

std::vector<RegisterTile> rank_register_tiles(const Workload& work, const Target& target,
                                              int threads) {
  std::vector<RegisterTile> tiles;
  for (size_t axis = work.axes.size(); axis-- > 0;) {
    if (work.has_block_sums && work.axes[axis].is_reduced) continue;
    if (work.axes[axis].extent == 1 || work.axes[axis].is_sequential ||
        (work.axes[axis].is_irregular && work.has_ragged_range))
      continue;
    TileFamily(work, target, axis).add_tiles(tiles);
    if (work.widest_lanes > work.narrow_lanes)
      TileFamily(work, target, axis, true).add_tiles(tiles);
  }
  TileFamily(work, target, std::nullopt).add_tiles(tiles);
  append(tiles, matrix_tiles(work, target));
  for (RegisterTile& tile : tiles) {
    double count = 1;
    for (size_t axis = 0; axis < work.spatial_axes(); ++axis) {
      count *= static_cast<double>(ceil_div(work.axes[axis].extent, tile.extent_along(axis)));
    }
    const bool leaves_threads_idle = count < threads && tile.cycles > 4 * target.core.launch_cycles;
    if (leaves_threads_idle) tile.cycles *= threads / count;
  }
  tiles = cheapest(tiles, kTilesOffered);
  const double hopeless = 2 * tiles.front().cycles;
  std::erase_if(tiles, [&](const RegisterTile& tile) { return tile.cycles > hopeless; });
  return tiles;
}

}  // namespace tilewright
