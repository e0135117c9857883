// The innermost loops of a sum of dot products as a row of the table of tile instructions.
//
//   for the rest of the sum:
//     unrolled for g in 2, for v in 2:              each pair is one tile of accumulators
//       tensorized for k in 16:
//         unrolled for row in 16:
//           vectorized for lane in 16:
//             total[g, row, v, lane] += dot(rows[16 * g + row, k], panel[k, 16 * v + lane])
//
// A tile that hangs over the end of the rows gets fewer of them, so nothing is read there. One that
// hangs over the end of the lanes needs room in the layouts of the panel and the result.
#pragma once

#include <string>
#include <vector>

#include "schedules/nest.h"

namespace tilewright {

class TileProduct {
 public:
  /// Whether `nest` sums dot products, and has a tensorized loop.
  static bool is_wanted_by(const Nest& nest);

  TileProduct(const Nest& nest, const std::vector<Nest>& nests);

  /// Why the nest does not fit an instruction, or an empty string. The rest needs it to be empty.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }
  [[nodiscard]] const TileInstruction* instruction() const { return instruction_; }
  /// How many of the nest's innermost loops the statements below stand for.
  [[nodiscard]] size_t loops() const { return vars_.size(); }
  /// Whether they take care of `guard`.
  [[nodiscard]] bool covers(const Index& guard) const;

  /// The accumulators start as zeros, or as the stored result where `resumes` holds.
  [[nodiscard]] Stmt start(const Expr& resumes) const;
  /// Where `is_whole` holds, no tile lies past the end, and a step needs no tests.
  [[nodiscard]] Expr is_whole() const;
  [[nodiscard]] Stmt step(bool is_whole) const;
  [[nodiscard]] Stmt finish() const;

 private:
  /// The memory that a register is loaded from or stored to.
  struct Tile {
    Load first;
    Index stride;
    Index rows;
    int64_t words;
    /// False if all of it lies past the end of the tensor.
    Expr exists;
  };

  [[nodiscard]] std::string find_loops();
  [[nodiscard]] std::string find_tiles(const std::vector<Nest>& nests);
  /// The tile of `element` at one point of the unrolled loops, if its rows are runs of memory.
  [[nodiscard]] std::optional<Tile> tile_of(const Load& element, const Var& down, const Var& across,
                                            const Substitution& point) const;
  /// The tile's number, which is new unless another has the same memory.
  int register_for(const Tile& tile);
  [[nodiscard]] Stmt make(TileOp::Kind kind, std::vector<int> registers) const;
  /// The same, unless the first of the registers lies past the end.
  [[nodiscard]] Stmt if_it_exists(TileOp::Kind kind, const std::vector<int>& registers) const;

  [[nodiscard]] const Var& depth() const { return vars_.end()[-3]; }
  [[nodiscard]] const Var& row() const { return vars_.end()[-2]; }
  [[nodiscard]] const Var& lane() const { return vars_.back(); }

  const Nest& nest_;
  /// The unrolled loops, and then the three of the instruction.
  std::vector<Var> vars_;
  const TileInstruction* instruction_ = nullptr;
  std::vector<Tile> tiles_;
  /// The registers of each product: its accumulators, its rows and its panel.
  std::vector<std::vector<int>> products_;
  std::string obstacle_;
};

}  // namespace tilewright
