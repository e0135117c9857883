#include "driver/commands/bench/tile_text.h"

#include <fmt/format.h>

namespace tilewright {
namespace {

/// A product of tiles does the work of this many statements on one element.
constexpr double kTileWeight = 4096;

struct Hottest {
  double count = 0;
  std::vector<std::string> tile;
};

Hottest find_hottest(const Stmt& stmt) {
  if (stmt.is_empty()) return {};
  if (stmt.as<Store>() != nullptr || stmt.as<GpuOp>() != nullptr) return {1};
  if (const auto* op = stmt.as<TileOp>(); op != nullptr && op->kind == TileOp::Kind::Multiply)
    return {kTileWeight, {std::string(op->instruction->name)}};
  Hottest hottest;
  map_children(stmt, [&](const Stmt& child) {
    Hottest found = find_hottest(child);
    if (found.count > hottest.count) hottest = std::move(found);
    return child;
  });
  const auto* loop = stmt.as<For>();
  if (loop == nullptr) return hottest;
  const int64_t extent = estimate(loop->var.extent());
  hottest.count *= static_cast<double>(extent);
  if (is_tile_loop(loop->kind)) {
    hottest.tile.insert(hottest.tile.begin(),
                        fmt::format("{}{}", extent, loop->kind == LoopKind::Vectorized ? "v" : ""));
  }
  return hottest;
}

}  // namespace

std::string tile_text(const Function& loops) {
  const std::vector<std::string> tile = find_hottest(loops.body).tile;
  return tile.empty() ? "scalar" : join(tile, "x");
}

}  // namespace tilewright
