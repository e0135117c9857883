#include "schedules/tile_product.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "ir/error.h"
#include "ir/extents.h"
#include "ir/prove.h"
#include "ir/support.h"
#include "schedules/tensorize.h"
#include "te/contraction.h"

namespace tilewright {
namespace {

/// Whether all the lanes lie in the buffer wherever the first does.
bool has_room(const Load& element, const Var& lane) {
  const auto moves = [&](const Index& index) { return uses(index, lane); };
  return std::none_of(element.indices.begin(), element.indices.end() - 1, moves) &&
         prove_in_range(element.indices.back(), element.buffer.shape().back());
}

}  // namespace

bool TileProduct::is_wanted_by(const Nest& nest) {
  return std::ranges::count(nest.loops, LoopKind::Tensorized, &For::kind) > 0 &&
         analyze_contraction(nest.stage->stage).dot;
}

TileProduct::TileProduct(const Nest& nest, const std::vector<Nest>& nests) : nest_(nest) {
  obstacle_ = find_loops();
  if (obstacle_.empty()) obstacle_ = find_tiles(nests);
}

bool TileProduct::covers(const Index& guard) const {
  return std::ranges::any_of(vars_, [&](const Var& var) { return uses(guard, var); });
}

std::string TileProduct::find_loops() {
  const std::vector<Loop>& named = nest_.stage->loops;
  const std::vector<For>& loops = nest_.loops;
  const auto is_spatial = [&](size_t i, LoopKind kind) {
    return loops[i].kind == kind && !named[i].is_reduced;
  };
  size_t first = std::ranges::find(loops, LoopKind::Tensorized, &For::kind) - loops.begin();
  if (first + kTensorizedLoops != loops.size() || !is_spatial(first + 1, LoopKind::Unrolled) ||
      !is_spatial(first + 2, LoopKind::Vectorized) || !loops[first].var.extent().is_constant()) {
    return "the loop needs a constant extent, and inside it just an unrolled loop and a vectorized "
           "one";
  }
  while (first > 0 && is_spatial(first - 1, LoopKind::Unrolled)) --first;
  for (size_t i = first_accumulating_loop(*nest_.stage); i < first; ++i) {
    if (!named[i].is_reduced)
      return fmt::format("reorder so that {} lies directly outside it", named[i].name);
  }
  vars_ = map_each(std::span(loops).subspan(first), [](const For& loop) { return loop.var; });
  return "";
}

std::string TileProduct::find_tiles(const std::vector<Nest>& nests) {
  for (const Nest& other : nests) {
    if (!other.enclosing.empty() && contains(vars_, other.enclosing.back().var))
      return fmt::format("{} is computed among the tiles; compute it further out",
                         other.stage->name);
  }
  const auto* dot = nest_.values.front().as<Operation>();
  std::vector<Load> operands;
  for (const Expr& operand : dot != nullptr ? dot->operands : std::vector<Expr>()) {
    if (const auto* read = operand.as<Load>())
      operands.push_back(nest_of(nests, read->buffer).in_storage(*read));
  }
  if (operands.size() != 2)
    return "tiles are loaded from memory; store both operands, and do not inline them";

  const bool is_panel_first = uses(operands[0], lane());
  if (is_panel_first) std::swap(operands[0], operands[1]);
  const std::string& name = nest_.stage->instruction;
  for (const TileInstruction& each : tile_table()) {
    const bool is_meant = name.empty() ? lane().extent() == each.shape.lanes : name == each.name;
    if (is_meant && each.computes(dot->op, is_panel_first)) instruction_ = &each;
  }
  if (instruction_ == nullptr)
    return fmt::format(
        "no instruction {}has these types and lanes; docs/narrow-types.md lists them",
        name.empty() ? "" : "of that name ");
  const TileShape& shape = instruction_->shape;
  const int64_t steps = depth().extent().value();
  if (steps > shape.depth || (steps < shape.depth && !shape.is_configured) ||
      row().extent().value() > shape.rows || lane().extent() != shape.lanes) {
    return fmt::format("{} takes {}{} steps, up to {} rows and {} lanes", instruction_->name,
                       shape.is_configured ? "up to " : "", shape.depth, shape.rows, shape.lanes);
  }

  const Load result = nest_.in_storage({nest_.stage->stage.tensor, nest_.element});
  const std::vector<Var> unrolled(vars_.begin(), vars_.end() - kTensorizedLoops);
  const Shape counts = extents_of(unrolled);
  for (int64_t i = 0; i < element_count(counts).value(); ++i) {
    const Substitution point = bind_vars(unrolled, unravel(i, counts));
    std::vector<int>& registers = products_.emplace_back();
    for (const auto& tile :
         {tile_of(result, row(), lane(), point), tile_of(operands[0], row(), depth(), point),
          tile_of(operands[1], depth(), lane(), point)}) {
      if (!tile) {
        return "one operand must lie in runs along the sum, and the other and the result in whole "
               "runs along the lanes, and the loop must divide the sum; docs/narrow-types.md shows "
               "the nest";
      }
      registers.push_back(register_for(*tile));
    }
    if (std::ssize(tiles_) > shape.most_tiles)
      return fmt::format("it needs more than {} tiles; unroll less around it", shape.most_tiles);
  }
  return "";
}

std::optional<TileProduct::Tile> TileProduct::tile_of(const Load& element, const Var& down,
                                                      const Var& across,
                                                      const Substitution& point) const {
  Substitution origin = point;
  origin.insert({{depth(), 0}, {row(), 0}, {lane(), 0}});
  Substitution below = origin;
  below.at(down) = 1;
  const Index offset = ravel(element.indices, element.buffer.shape());
  const Index start = substitute(offset, origin);
  Tile tile{{element.buffer, substituter(origin)(element.indices)},
            substitute(offset, below) - start,
            down.extent(),
            across.extent().value(),
            true};
  if (substitute(offset, point) != start + (tile.stride * down) + across) return std::nullopt;

  for (const auto& [guard, is_reduced, is_range] : nest_.guards) {
    if (uses(guard, depth())) return std::nullopt;
    // The guards of the rows do not concern the panel, nor those of the lanes the rows.
    const auto is_shared = [&, &guard = guard](const Var& var) {
      return uses(guard, var) && uses(offset, var);
    };
    if (std::ranges::none_of(vars_, is_shared)) continue;
    if (uses(guard, lane()) && (uses(guard + lane(), lane()) || !has_room(element, lane())))
      return std::nullopt;
    const Index slack = substitute(guard, origin);
    tile.exists = tile.exists && non_negative(slack);
    if (!uses(guard, row())) continue;
    if (uses(guard + row(), row()) || uses(guard, lane())) return std::nullopt;
    tile.rows = max(min(tile.rows, slack + 1), 1);
  }
  return tile;
}

int TileProduct::register_for(const Tile& tile) {
  const auto found = std::ranges::find_if(tiles_, [&](const Tile& other) {
    return other.first == tile.first && other.stride == tile.stride && other.rows == tile.rows &&
           other.words == tile.words && other.exists == tile.exists;
  });
  const auto number = static_cast<int>(found - tiles_.begin());
  if (found == tiles_.end()) tiles_.push_back(tile);
  return number;
}

Stmt TileProduct::make(TileOp::Kind kind, std::vector<int> registers) const {
  TileOp op{.kind = kind, .registers = std::move(registers), .instruction = instruction_};
  if (kind == TileOp::Kind::Configure) {
    for (const Tile& tile : tiles_) append(op.sizes, std::array<Index, 2>{tile.rows, tile.words});
  } else if (kind == TileOp::Kind::Load || kind == TileOp::Kind::Store) {
    op.sizes = {tiles_[op.registers.front()].stride};
    op.element = tiles_[op.registers.front()].first;
  }
  return make_tile_op(std::move(op));
}

Stmt TileProduct::if_it_exists(TileOp::Kind kind, const std::vector<int>& registers) const {
  return make_if(tiles_[registers.front()].exists, make(kind, registers));
}

Expr TileProduct::is_whole() const {
  std::vector<Expr> conditions;
  for (const Tile& tile : tiles_) add_once(conditions, tile.exists);
  return std::accumulate(conditions.begin(), conditions.end(), Expr(true),
                         [](const Expr& a, const Expr& b) { return a && b; });
}

Stmt TileProduct::start(const Expr& resumes) const {
  std::vector<Stmt> statements{make(TileOp::Kind::Configure, {})};
  for (const std::vector<int>& registers : products_) {
    statements.push_back(make_if(resumes, if_it_exists(TileOp::Kind::Load, {registers[0]}),
                                 make(TileOp::Kind::Zero, {registers[0]})));
  }
  return make_block(statements);
}

Stmt TileProduct::step(bool is_whole) const {
  std::vector<Stmt> statements;
  const auto add = [&](TileOp::Kind kind, const std::vector<int>& registers) {
    statements.push_back(is_whole ? make(kind, registers) : if_it_exists(kind, registers));
  };
  std::set<int> loaded;
  for (const std::vector<int>& registers : products_) {
    for (const int operand : {registers[1], registers[2]}) {
      if (loaded.insert(operand).second) add(TileOp::Kind::Load, {operand});
    }
    add(TileOp::Kind::Multiply, registers);
  }
  return make_block(statements);
}

Stmt TileProduct::finish() const {
  return make_block(map_each(products_, [&](const std::vector<int>& registers) {
    return if_it_exists(TileOp::Kind::Store, {registers[0]});
  }));
}

}  // namespace tilewright
