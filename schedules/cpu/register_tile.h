// The block of elements that a nest holds in vector registers: some vectors along one axis, times
// some rows along another. Tiles are ranked by the target's model of a core.
#pragma once

#include <optional>
#include <vector>

#include "schedules/cpu/workload.h"

namespace tilewright {

struct RegisterTile {
  /// Where the registers are those of a tile instruction. Each holds `rows` rows of one vector.
  struct Matrices {
    const TileInstruction* instruction;
    /// The reduced axis that the instruction runs along, and its steps.
    size_t depth_axis;
    int64_t depth;
    /// Several registers of rows may lie along the row axis, or along another.
    size_t group_axis;
    int64_t groups;
    /// Whether the epilogue transposes each register, and so needs its rows unrolled.
    bool transposes = false;
  };

  /// Positions in the workload's axes. The vector axis may be a reduced one.
  std::optional<size_t> vector_axis;
  std::optional<size_t> row_axis;
  int64_t lanes = 1;
  int64_t vectors = 1;
  int64_t rows = 1;
  /// The time of the whole workload, on one core, with all data at hand.
  double cycles = 0;
  std::optional<Matrices> matrices = {};
  /// Whether each lane reduces a short row. The rows are then unrolled, and transposed in
  /// registers.
  bool transposes_rows = false;

  /// How many elements it covers along an axis.
  [[nodiscard]] int64_t extent_along(size_t axis) const;
};

/// Returns at least one tile, best first. There should be enough tiles to share among `threads`.
std::vector<RegisterTile> rank_register_tiles(const Workload& work, const Target& target,
                                              int threads);

/// Whether neighbours along `axis` are neighbours in memory, at least inside a block.
bool is_contiguous(const Workload::Access& access, const Workload::Axis& axis, int64_t lanes);

/// Whether `access` supplies a contraction with vectors along `axis` that are used again for other
/// rows, or is a constant, and can be rearranged so that they follow each other in memory.
bool can_be_packed(const Workload& work, const Workload::Access& access, size_t axis);

/// The width of the panels along `axis` in which `access` is packed already, or 0.
int64_t panel_width(const Workload::Access& access, const Workload::Axis& axis);
/// Whether it has such panels, or can get them.
bool lies_in_panels(const Workload& work, const Workload::Access& access, size_t axis);

}  // namespace tilewright
