#include "codegen/loops/transpose_tiles.h"

#include <algorithm>
#include <array>
#include <bit>

namespace tilewright {
namespace {

constexpr int64_t kLeastSide = 3;
constexpr int64_t kLargestSide = 16;

/// Unrolled loops around a vectorized one, around one guarded store.
struct Tile {
  std::vector<Var> unrolled;
  Var lane;
  Expr guard;
  std::vector<Write> writes;
  bool has_spare_lanes;

  [[nodiscard]] bool changes(const Buffer& buffer) const {
    return std::ranges::count(writes, buffer, &Write::buffer) > 0;
  }
  [[nodiscard]] bool reads(const Buffer& buffer) const {
    return std::ranges::any_of(writes, [&](const Write& write) {
      return std::ranges::count(loads_in(write.value), buffer, &Load::buffer) > 0;
    });
  }
};

std::optional<Tile> as_tile(Stmt stmt) {
  std::vector<Var> unrolled;
  std::optional<Var> lane;
  Expr guard = true;
  while (stmt.as<Store>() == nullptr) {
    const auto* loop = stmt.as<For>();
    const auto* branch = stmt.as<If>();
    if (loop != nullptr && is_tile_loop(loop->kind)) {
      if (loop->kind == LoopKind::Unrolled) unrolled.push_back(loop->var);
      if (loop->kind == LoopKind::Vectorized) lane = loop->var;
      stmt = Stmt(loop->body);
    } else if (branch != nullptr && branch->otherwise.is_empty()) {
      guard = guard && branch->condition;
      stmt = Stmt(branch->then);
    } else {
      return std::nullopt;
    }
  }
  if (!lane) return std::nullopt;
  Tile tile{unrolled, *lane, guard, stmt.as<Store>()->writes, stmt.as<Store>()->has_spare_lanes};
  // The steps of a scan or of a reduction keep their order only if they are the one unrolled loop.
  const bool is_plain = tile.writes.size() == 1 && !tile.reads(tile.writes[0].buffer);
  return is_plain || unrolled.size() == 1 ? std::optional(std::move(tile)) : std::nullopt;
}

int64_t padded_extent(const Var& var) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(var.extent().value())));
}

/// Whether the lanes lie far apart at `index`, while the rows follow each other.
bool runs_across(const Index& index, const Var& row, const Var& lane) {
  const auto fits = [](const Var& var) {
    return var.extent().value() >= kLeastSide && var.extent().value() <= kLargestSide;
  };
  if (!fits(row) || !fits(lane) || index.has_loads() || !uses(index, lane)) return false;
  if (uses(index - row, row) && uses(index + row, row)) return false;
  return std::ranges::none_of(std::array{-2, -1, 1, 2}, [&](int stride) {
    return !uses(index - Index(lane) * stride, lane);
  });
}

class Transposer {
 public:
  Transposer(const Tile& tile, Var row) : tile_(tile), row_(std::move(row)), lane_(tile.lane) {}

  /// Returns nothing if no access runs across this row axis.
  std::optional<Stmt> run() {
    std::vector<Write> writes = tile_.writes;
    std::vector<Load> reads;
    for (const Write& write : writes) {
      for (const Load& read : certain_loads_in(write.value)) add_once(reads, read);
    }
    for (const Load& read : reads) {
      if (!runs_across(read.indices[0], row_, lane_) || tile_.changes(read.buffer)) continue;
      const Buffer gathered = new_buffer(read.buffer.type());
      emit(lane_, row_, {{gathered, {position(lane_, row_)}, load(read.buffer, read.indices)}},
           true);
      const Expr element = load(swap_axes(gathered, row_), {position(row_, lane_)});
      for (Write& write : writes) {
        write.value = replace_loads(write.value, [&](const Load& other) {
          return other == read ? std::optional(element) : std::nullopt;
        });
      }
    }
    std::vector<Write> waiting;
    for (Write& write : writes) {
      if (!runs_across(write.indices[0], row_, lane_) || tile_.reads(write.buffer)) continue;
      const Buffer results = new_buffer(write.buffer.type());
      waiting.push_back({write.buffer, write.indices, load(results, {0})});
      write = {results, {position(row_, lane_)}, write.value};
    }
    emit(row_, lane_, writes, tile_.has_spare_lanes || waiting.size() == writes.size());
    for (Write& write : waiting) {
      write.value = load(swap_axes(write.value.as<Load>()->buffer, lane_), {position(lane_, row_)});
      emit(lane_, row_, {write}, false);
    }
    if (buffers_.empty()) return std::nullopt;

    Stmt result = make_block(statements_);
    for (const Buffer& buffer : buffers_) result = make_allocate(buffer, result);
    for (size_t i = tile_.unrolled.size(); i-- > 0;) {
      if (tile_.unrolled[i] != row_)
        result = make_for(tile_.unrolled[i], LoopKind::Unrolled, result);
    }
    return result;
  }

 private:
  static Index position(const Var& outer, const Var& inner) {
    return Index(outer) * padded_extent(inner) + inner;
  }

  Buffer new_buffer(DType type) {
    return buffers_.emplace_back("transposing", type,
                                 Shape{padded_extent(row_) * padded_extent(lane_)});
  }

  void emit(const Var& outer, const Var& inner, const std::vector<Write>& writes,
            bool has_spare_lanes) {
    const Stmt store = make_if(tile_.guard, make_store(writes, has_spare_lanes));
    statements_.push_back(
        make_for(outer, LoopKind::Unrolled, make_for(inner, LoopKind::Vectorized, store)));
  }

  /// A copy of `source` in which `inner`, its inner axis, has become the outer one.
  Buffer swap_axes(Buffer source, const Var& inner) {
    const int64_t half = source.shape()[0].value() / 2;
    const int64_t width = std::min(half, std::max(padded_extent(row_), padded_extent(lane_)));
    for (int64_t left = padded_extent(inner); left > 1; left /= 2) {
      const Buffer target = new_buffer(source.type());
      const Var parity("parity", 2);
      const Var vector("vector", half / width);
      const Var lane("lane", width);
      const Index pair = Index(vector) * width + lane;
      const Stmt move =
          make_store({{target, {Index(parity) * half + pair}, load(source, {pair * 2 + parity})}});
      statements_.push_back(make_for(
          vector, LoopKind::Unrolled,
          make_for(parity, LoopKind::Unrolled, make_for(lane, LoopKind::Vectorized, move))));
      source = target;
    }
    return source;
  }

  const Tile& tile_;
  Var row_;
  Var lane_;
  std::vector<Buffer> buffers_;
  std::vector<Stmt> statements_;
};

}  // namespace

Stmt transpose_tiles(const Stmt& stmt) {
  const auto* loop = stmt.as<For>();
  const std::optional<Tile> tile = loop != nullptr ? as_tile(stmt) : std::nullopt;
  if (!tile) return map_children(stmt, transpose_tiles);
  for (const Var& row : tile->unrolled) {
    if (auto transposed = Transposer(*tile, row).run()) return *transposed;
  }
  return stmt;
}

}  // namespace tilewright
