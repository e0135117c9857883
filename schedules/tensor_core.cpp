#include "schedules/tensor_core.h"

#include <fmt/format.h>

#include <algorithm>

#include "ir/lanes.h"
#include "schedules/matrix_form.h"

namespace tilewright {
namespace {

/// The variables that the comment in the header names.
struct Tile {
  Var group;
  Var member;
  Var k;
  Var half;
  Var pair;
};

std::optional<Tile> tile_of(const Nest& nest) {
  std::vector<Var> threads;
  for (const auto* loops : {&nest.enclosing, &nest.loops}) {
    for (const For& loop : *loops) {
      if (loop.kind == LoopKind::Threads) threads.push_back(loop.var);
    }
  }
  if (threads.size() < 2 || nest.loops.size() < kTensorCoreLoops) return std::nullopt;
  const auto last = nest.loops.end();
  const auto is_pair = [&](ptrdiff_t i) {
    return last[i].kind == LoopKind::Unrolled && last[i].var.extent() == 2 &&
           !nest.stage->loops.end()[i].is_reduced;
  };
  const Tile tile{threads.end()[-2], threads.back(), last[-3].var, last[-2].var, last[-1].var};
  const bool fits = tile.group.extent() == 8 && tile.member.extent() == 4 &&
                    last[-3].kind == LoopKind::Tensorized && is_pair(-2) && is_pair(-1);
  return fits ? std::optional(tile) : std::nullopt;
}

Load with(const Load& element, const Substitution& values) {
  return {element.buffer, substituter(values)(element.indices)};
}

/// The element of an operand's tile in row `row`, at depth `k`.
Load element_of(const Load& operand, bool is_left, const Tile& tile, const Index& row,
                const Index& k) {
  Substitution values{
      {tile.k, k}, {tile.group, 0}, {tile.member, 0}, {tile.half, 0}, {tile.pair, 0}};
  values.at(is_left ? tile.group : tile.pair) = row;
  return with(operand, values);
}

bool is_laid_out_for_loading(const Load& operand, bool is_left, const Tile& tile) {
  const Index row =
      is_left ? (Index(tile.half) * 8) + tile.group : (Index(tile.member) * 2) + tile.pair;
  const Var lane("lane", tile.k.extent().value() / 2);
  const Index k = (Index(Var("part", 2)) * lane.extent()) + lane;
  return element_of(operand, is_left, tile, row, tile.k) == operand &&
         whole_vector(element_of(operand, is_left, tile, Var("row", is_left ? 16 : 8), k), lane);
}

}  // namespace

std::optional<DType> tensor_core_type(const Stage& stage) {
  const std::optional<MatrixForm> form = matrix_form(stage);
  if (!form || !form->ignores_zeros || stage.tensor.type() != DType::F32) return std::nullopt;
  const DType type = form->operands[0].type();
  return type == form->operands[1].type() ? std::optional(type) : std::nullopt;
}

std::string tensor_core_obstacle(const Nest& nest, const std::vector<Nest>& nests) {
  const Stage& stage = nest.stage->stage;
  const std::optional<DType> type = tensor_core_type(stage);
  const auto is_read = [](const Expr& operand) { return operand.as<Load>() != nullptr; };
  if (!type || !std::ranges::all_of(matrix_form(stage)->operands, is_read)) {
    return "tensor cores sum products of two f16, bf16 or f32 elements in f32; as_matrix makes "
           "such a stage";
  }
  const int64_t depth = kTensorCoreBytes / byte_size(*type);
  const std::optional<Tile> tile = tile_of(nest);
  if (!tile || tile->k.extent() != depth) {
    return fmt::format(
        "the loop needs {} steps, two unrolled loops of 2 inside it, and loops of 8 and 4 threads "
        "around it; docs/cuda.md shows the nest",
        depth);
  }
  for (const Nest::Guard& guard : nest.guards) {
    const auto is_used = [&](const Var& var) { return uses(guard.index, var); };
    if (std::ranges::any_of(std::array{tile->group, tile->member, tile->k, tile->half, tile->pair},
                            is_used))
      return "a tile may hang over the end of the tensor; let as_matrix round the sizes up";
  }
  const std::vector<Load> reads = loads_in(nest.values.front());
  for (const Load& read : reads) {
    const Nest& source = nest_of(nests, read.buffer);
    const Load stored{source.storage.buffer, source.storage.locate(read.indices)};
    if (!source.is_shared() || !is_laid_out_for_loading(stored, &read == reads.data(), *tile)) {
      return fmt::format(
          "{} must lie in shared memory, in runs of {} bytes along the sum, and be read as "
          "docs/cuda.md shows",
          source.stage->name, kWidestAccessBytes);
    }
  }
  return "";
}

std::optional<GpuOp> as_matrix_product(const Nest& nest, const Expr& value, const Load& total) {
  const std::optional<Tile> tile = tile_of(nest);
  if (!tile) return std::nullopt;
  GpuOp op{GpuOp::Kind::MatrixProduct};
  for (int i = 0; i < 4; ++i)
    op.written.push_back(with(total, {{tile->half, i / 2}, {tile->pair, i % 2}}));
  const Index lane = (Index(tile->group) * 4) + tile->member;
  for (const Load& operand : loads_in(value)) {
    const bool is_left = op.read.empty();
    const int rows = is_left ? 16 : 8;
    const Index k = floor_mod(floor_div(lane, rows), 2) * (tile->k.extent().value() / 2);
    op.read.push_back(element_of(operand, is_left, *tile, floor_mod(lane, rows), k));
  }
  return op;
}

}  // namespace tilewright
