// The instructions of CPUs that multiply the narrow elements of 32-bit words, and add the products
// up in 32 bits. They are data: passes, schedules and the back end know one only by its row here.
#pragma once

#include <span>
#include <string_view>

#include "ir/scalar.h"

namespace tilewright {

/// total[lane] += op(first[lane], second[lane])
struct DotInstruction {
  std::string_view name;
  Op op;
  /// LLVM's name for the extension that has it.
  std::string_view extension;
  int vector_bytes;
  std::string_view llvm_intrinsic;
  /// If not, the intrinsic takes no total, and an addition follows it. That of DotSmall gives the
  /// sums of the pairs, which a DotI16 with ones then adds up.
  bool accumulates = true;
};

/// The tiles that a family of instructions works on.
struct TileShape {
  int64_t rows;
  /// In words.
  int64_t depth;
  int64_t lanes;
  /// How many tiles of results and operands a step may use.
  int most_tiles;
  /// Whether the tiles have registers of their own, which can be set to a smaller depth. If not,
  /// they lie in vector registers.
  bool is_configured;
};

constexpr TileShape kAmxTiles{
    .rows = 16, .depth = 16, .lanes = 16, .most_tiles = 8, .is_configured = true};
/// Two of NEON's 2 x 2 products side by side.
constexpr TileShape kNeonTiles{
    .rows = 2, .depth = 2, .lanes = 4, .most_tiles = 20, .is_configured = false};

/// total[row, lane] += sum[k](op(rows[row, k], panel[k, lane]))
struct TileInstruction {
  /// As `tensorize` spells it. Schedules and tuning records hold it, so it must not change.
  std::string_view name;
  TileShape shape;
  Op op;
  std::string_view extension;
  std::string_view llvm_intrinsic;
  /// Whether `op` takes the panel first.
  bool is_swapped = false;

  [[nodiscard]] bool computes(Op dot, bool is_panel_first) const {
    const auto [first, second] = element_types(op);
    return dot == op && (first == second || is_swapped == is_panel_first);
  }
};

/// Where a target has several rows for an operation, the first is the best.
std::span<const DotInstruction> dot_table();
std::span<const TileInstruction> tile_table();

}  // namespace tilewright
