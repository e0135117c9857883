#include "codegen/loops/split_borders.h"

#include <algorithm>
#include <ranges>

#include "ir/borders.h"
#include "ir/rewrite.h"
#include "ir/support.h"

namespace tilewright {
namespace {

/// Each border may double the reads.
constexpr int kMostBorders = 4;

/// Whether `test` moves with the lanes, by amounts that the register tile alone decides.
bool divides_lanes(const Index& test, const std::vector<Var>& tile) {
  const auto is_known = [&](const Term& term) {
    const std::vector<Var> vars = vars_in(Index(term.atom));
    return !contains(vars, tile.back()) ||
           std::ranges::all_of(vars, [&](const Var& var) { return contains(tile, var); });
  };
  return uses(test, tile.back()) && std::ranges::all_of(test.terms(), is_known);
}

Expr split_read(const Load& read, const std::vector<Var>& tile, int borders) {
  for (size_t axis = 0; axis < read.indices.size() && borders > 0; ++axis) {
    const std::vector<Piece> pieces = split_at_border(
        read.indices[axis], [&](const Index& test) { return divides_lanes(test, tile); });
    std::optional<Expr> choice;
    for (const auto& [facts, value] : std::views::reverse(pieces)) {
      Load part = read;
      part.indices[axis] = value;
      const Expr element = split_read(part, tile, value == read.indices[axis] ? 0 : borders - 1);
      Expr applies = true;
      for (const Index& fact : facts) applies = applies && non_negative(fact);
      choice = choice ? operate(Op::Select, {applies, element, *choice}) : element;
    }
    if (choice) return *choice;
  }
  return load(read.buffer, read.indices);
}

Stmt split_in(const Stmt& stmt, std::vector<Var> tile, bool is_in_lanes) {
  if (const auto* loop = stmt.as<For>(); loop != nullptr && is_tile_loop(loop->kind)) {
    tile.push_back(loop->var);
    is_in_lanes = loop->kind == LoopKind::Vectorized;
  }
  if (!is_in_lanes || stmt.as<Store>() == nullptr)
    return map_children(stmt,
                        [&](const Stmt& child) { return split_in(child, tile, is_in_lanes); });
  Store store = *stmt.as<Store>();
  Rewriter rewriter([&](const Expr& part) {
    const auto* read = part.as<Load>();
    return read != nullptr ? split_read(*read, tile, kMostBorders) : part;
  });
  for (Write& write : store.writes) write.value = rewriter(write.value);
  return make_store(std::move(store.writes), store.has_spare_lanes);
}

}  // namespace

Stmt split_borders(const Stmt& stmt) { return split_in(stmt, {}, false); }

}  // namespace tilewright
