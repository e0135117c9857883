#include "schedules/cpu/matrix_tiles.h"

#include <algorithm>

#include "ir/support.h"

namespace tilewright {
namespace {

using Access = Workload::Access;
using Axis = Workload::Axis;

/// How many tiles of rows and of vectors leave room for the operands.
using Counts = std::vector<std::pair<int64_t, int64_t>>;
Counts counts_for(const TileShape& shape) {
  if (shape.is_configured) return {{2, 2}, {1, 3}, {1, 2}, {3, 1}, {2, 1}, {1, 1}};
  return {{4, 3}, {6, 2}, {4, 2}, {3, 3}, {2, 4}, {6, 1}, {2, 2}};
}

/// A product waits for the one before it into the same register, for as long as this many rows
/// take.
constexpr double kLatencyRows = 20;
/// The time to configure the registers anew, in rows. A smaller last tile takes that twice.
constexpr double kConfigureRows = 160;
/// The time to copy one vector of an operand into its panel.
constexpr double kPackingCycles = 6;
/// The same for one vector of a result that lies the other way. Its stores are far apart.
constexpr double kTransposingCycles = 10;

/// The distance in memory from one step along `axis` to the next, if runs of `count` keep it.
std::optional<int64_t> stride_along(const Access& access, const Axis& axis, int64_t count) {
  const Var step("step", count);
  const Index position = (Index(Var("run", ceil_div(axis.extent, count))) * count) + step;
  const Index offset = substitute(access.layout.offset(access.indices, access.tensor.shape()),
                                  {{axis.var, position}});
  const int64_t stride = offset.coefficient(step);
  return uses(offset - (Index(step) * stride), step) ? std::nullopt : std::optional(stride);
}

class MatrixFamily {
 public:
  MatrixFamily(const Workload& work, const Target& target, const TileInstruction& instruction,
               const Access& rows, const Access& panel)
      : work_(work),
        core_(target.core),
        instruction_(instruction),
        shape_(instruction.shape),
        rows_(rows),
        panel_(panel) {}

  void add_tiles(std::vector<RegisterTile>& tiles) const {
    const auto [depth_axis, depth] = find_depth();
    const std::vector<size_t> row_axes = own_axes(rows_, panel_);
    if (depth == 0 || row_axes.empty()) return;
    for (const size_t vector_axis : own_axes(panel_, rows_)) {
      if (!lies_in_panels(work_, panel_, vector_axis)) continue;
      const int64_t width = panel_width(panel_, work_.axes[vector_axis]);
      const bool transposes = std::ranges::any_of(work_.accesses, [&](const Access& access) {
        const Axis& axis = work_.axes[vector_axis];
        return !access.is_hot && access.uses(axis) && !is_contiguous(access, axis, shape_.lanes);
      });
      for (const size_t group_axis :
           std::span(row_axes).first(std::min<size_t>(row_axes.size(), 2))) {
        for (const auto& [groups, vectors] : counts_for(shape_)) {
          if (groups == 1 && group_axis != row_axes.front()) continue;
          if (width % (vectors * shape_.lanes) != 0) continue;
          add_heights(
              {.vector_axis = vector_axis,
               .row_axis = row_axes.front(),
               .lanes = shape_.lanes,
               .vectors = vectors,
               .matrices = {{&instruction_, depth_axis, depth, group_axis, groups, transposes}}},
              tiles);
        }
      }
    }
  }

 private:
  /// Innermost first.
  [[nodiscard]] std::vector<size_t> own_axes(const Access& user, const Access& other) const {
    std::vector<size_t> own;
    for (size_t i = work_.spatial_axes(); i-- > 0;) {
      if (user.uses(work_.axes[i]) && !other.uses(work_.axes[i])) own.push_back(i);
    }
    return own;
  }

  /// The longest run of the rows that divides a reduced axis, or 0.
  [[nodiscard]] std::pair<size_t, int64_t> find_depth() const {
    for (int64_t depth = shape_.depth; depth > 1; --depth) {
      for (size_t i = work_.spatial_axes(); i < work_.axes.size(); ++i) {
        const Axis& axis = work_.axes[i];
        if (axis.is_symbolic || axis.extent % depth != 0 || !panel_.axis_walked_by(axis)) continue;
        if (stride_along(rows_, axis, depth) == 1) return {i, depth};
      }
    }
    return {0, 0};
  }

  /// The most rows, and the fewest that need no more tiles.
  void add_heights(RegisterTile tile, std::vector<RegisterTile>& tiles) const {
    const Axis& axis = work_.axes[*tile.row_axis];
    const size_t group_axis = tile.matrices->group_axis;
    const int64_t groups = tile.matrices->groups;
    const int64_t stacked = group_axis == tile.row_axis ? groups : 1;
    const int64_t registers = ceil_div(axis.extent, shape_.rows * stacked) * stacked;
    std::vector<int64_t> heights{axis.is_symbolic ? shape_.rows : ceil_div(axis.extent, registers)};
    for (int64_t rows = shape_.rows; 4 * rows >= 3 * shape_.rows; --rows) {
      if (axis.extent % (rows * stacked) == 0) add_once(heights, rows);
    }
    for (const int64_t rows : heights) {
      tile.rows = rows;
      const bool is_filled =
          (groups - 1) * (tile.extent_along(group_axis) / groups) < work_.axes[group_axis].extent &&
          (tile.vectors - 1) * shape_.lanes < work_.axes[*tile.vector_axis].extent;
      if (rows < 2 || !is_filled || !stride_along(rows_, axis, rows)) continue;
      tile.cycles = total_cycles(tile);
      tiles.push_back(tile);
    }
  }

  /// One register tile, without its epilogue.
  [[nodiscard]] double cycles_in_tiles(const RegisterTile& tile) const {
    const auto depth = static_cast<double>(tile.matrices->depth);
    const auto rows = static_cast<double>(tile.rows * tile.matrices->groups);
    const auto vectors = static_cast<double>(tile.vectors);
    const double step = std::max({rows * vectors, rows + (depth * vectors), kLatencyRows});
    double all = (work_.reduction_length() / depth * step) + (rows * vectors);
    const int64_t height = tile.extent_along(*tile.row_axis);
    if (const int64_t extent = work_.axes[*tile.row_axis].extent;
        extent % height != 0 && extent > height)
      all += 2 * kConfigureRows / static_cast<double>(ceil_div(extent, height));
    return (all * core_.tile_row_cycles) + core_.tile_latency;
  }

  /// The same where a tile of results or of the panel is two vectors, each of which takes a
  /// shuffle.
  [[nodiscard]] double cycles_in_vectors(const RegisterTile& tile) const {
    const auto groups = static_cast<double>(tile.matrices->groups);
    const double vectors = 2.0 * static_cast<double>(tile.vectors);
    const double step =
        std::max(((groups * vectors) + groups + vectors) / core_.operation_rate, core_.latency);
    return (work_.reduction_length() / static_cast<double>(shape_.depth) * step) +
           (groups * vectors);
  }

  [[nodiscard]] double total_cycles(const RegisterTile& tile) const {
    double count = 1;
    double vectors_of_result = 1;
    double vectors_of_panel = work_.reduction_length();
    for (size_t i = 0; i < work_.spatial_axes(); ++i) {
      const int64_t extent = work_.axes[i].extent;
      const auto vectors =
          static_cast<double>(ceil_div(extent, i == tile.vector_axis ? shape_.lanes : 1));
      count *= static_cast<double>(ceil_div(extent, tile.extent_along(i)));
      vectors_of_result *= vectors;
      if (panel_.uses(work_.axes[i])) vectors_of_panel *= vectors;
    }
    const double finish =
        vectors_of_result * (work_.element_instructions + 1) / core_.operation_rate;
    const double packing = panel_.is_weights() ? 0 : kPackingCycles * vectors_of_panel;
    const double transposing =
        tile.matrices->transposes ? kTransposingCycles * vectors_of_result : 0;
    return transposing +
           (count * (shape_.is_configured ? cycles_in_tiles(tile) : cycles_in_vectors(tile))) +
           finish + packing;
  }

  const Workload& work_;
  const CoreModel& core_;
  const TileInstruction& instruction_;
  const TileShape& shape_;
  const Access& rows_;
  const Access& panel_;
};

}  // namespace

std::vector<RegisterTile> matrix_tiles(const Workload& work, const Target& target) {
  std::vector<const Access*> operands;
  for (const Access& access : work.accesses) {
    if (access.is_hot) operands.push_back(&access);
  }
  std::vector<RegisterTile> tiles;
  if (!work.stored_dot || operands.size() != 2) return tiles;
  for (const size_t panel : {1, 0}) {
    if (const TileInstruction* instruction = target.tile_for(*work.stored_dot, panel == 0))
      MatrixFamily(work, target, *instruction, *operands[1 - panel], *operands[panel])
          .add_tiles(tiles);
  }
  return tiles;
}

}  // namespace tilewright
