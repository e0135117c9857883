// The loops of a block that multiplies tiles in shared memory. A product and attention are both
// made of them.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "schedules/gpu/matrix_tile.h"
#include "schedules/gpu/schedule_builder.h"
#include "te/contraction.h"

namespace tilewright::gpu {

/// A map that is one factor of a product.
struct Operand {
  std::string name;
  /// Its axis along the rows or the columns of the result, and that along the sum.
  int side_axis;
  int depth_axis;
  Fetch fetch = {};
};

/// The target's first instruction that fits, or null.
const Instruction* instruction_for(const Target& target, const Contraction& contraction);

/// Sets the operand's `fetch` from what it reads.
Operand with_fetch(const ScheduleBuilder& builder, Operand operand);

/// Computes the operand at `site`, into shared memory, with all the `threads` of a block.
void fill_operand(ScheduleBuilder& builder, const Operand& operand, const LoopName& site,
                  int64_t threads);

/// Swizzles those of the `stages` whose rows allow it. They have their places.
void swizzle_tiles(ScheduleBuilder& builder, const Names& stages);

/// Deals a tile out to the `threads` of a block, in vectors of `width` along `near`.
void spread_over_tile(ScheduleBuilder& builder, StageLoops& loops, Names far, std::string near,
                      int64_t width, int64_t threads);

/// Has the `threads` of a block fetch together, at `site`, what `reader` takes there of `tensor`,
/// in vectors of `lanes`. Returns the stage in shared memory. Changes nothing unless that is a
/// piece of constant size, which fits.
std::optional<std::string> share_read(ScheduleBuilder& builder, const std::string& reader,
                                      const Buffer& tensor, const LoopName& site, int64_t threads,
                                      int64_t lanes = 1);

class TileProductBuilder {
 public:
  TileProductBuilder(ScheduleBuilder& builder, const MatrixTile& tile,
                     const std::array<Operand, 2>& operands)
      : builder_(builder), tile_(tile), operands_(operands) {}

  /// How many neighbours along a side belong to one thread.
  [[nodiscard]] int64_t neighbours(size_t side) const;

  /// Gives each thread the elements whose accumulators it holds. `sides` are loops over one tile of
  /// a stage that reads the product, and the stage lies in memory along `near_side`. Returns the
  /// innermost loop over threads.
  LoopName share_out(StageLoops& loops, std::array<std::string, 2> sides, size_t near_side);

  /// Computes `product` at `site`, in registers. `sides` are two of its axes. Returns the loop over
  /// the steps of its sum.
  LoopName multiply(const std::string& product, std::array<std::string, 2> sides,
                    const LoopName& site);

 private:
  /// Reads what one thread needs of an operand for `depth` terms.
  void hold(const std::string& copy, size_t side, int64_t depth, const LoopName& site);

  ScheduleBuilder& builder_;
  const MatrixTile& tile_;
  const std::array<Operand, 2>& operands_;
};

}  // namespace tilewright::gpu
