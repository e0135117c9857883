#include "schedules/tensorize.h"

#include <fmt/format.h>

#include <algorithm>

#include "ir/lanes.h"

namespace tilewright {
namespace {

/// The loops that an instruction stands for. Each side has one over threads, and one over the
/// elements of a thread.
struct Tile {
  const Instruction& instruction;
  std::array<Var, 2> threads;
  std::array<Var, 2> elements;
  Var k;

  /// What `operand` reads at `position` along its side of the tile, and at `depth`.
  [[nodiscard]] Load element_of(const Load& operand, size_t side, const Index& position,
                                const Index& depth) const {
    Substitution values{
        {k, depth}, {threads[0], 0}, {threads[1], 0}, {elements[0], 0}, {elements[1], 0}};
    values.at(instruction.sides[side].thread_stride == 1 ? threads[side] : elements[side]) =
        position;
    return {operand.buffer, substituter(values)(operand.indices)};
  }

  [[nodiscard]] int64_t run() const { return kWidestAccessBytes / byte_size(instruction.input); }

  [[nodiscard]] bool can_load(const Load& operand, size_t side) const {
    const Instruction::Side& share = instruction.sides[side];
    const Index own = (Index(threads[side]) * share.thread_stride) +
                      (Index(elements[side]) * share.element_stride);
    const Var lane("lane", run());
    const Index depth = (Index(Var("part", instruction.depth / run())) * run()) + lane;
    return element_of(operand, side, own, k) == operand &&
           whole_vector(element_of(operand, side, Var("row", share.extent()), depth), lane);
  }
};

std::optional<Tile> tile_of(const Nest& nest) {
  std::vector<Var> threads;
  for (const auto* loops : {&nest.enclosing, &nest.loops}) {
    for (const For& loop : *loops) {
      if (loop.kind == LoopKind::Threads) threads.push_back(loop.var);
    }
  }
  if (threads.size() < 2 || nest.loops.size() < kTensorizedLoops) return std::nullopt;
  const size_t first = nest.loops.size() - kTensorizedLoops;
  if (nest.loops[first].kind != LoopKind::Tensorized) return std::nullopt;

  const Tile tile{*find_instruction(*nest.stage),
                  {threads.end()[-2], threads.back()},
                  {nest.loops[first + 1].var, nest.loops[first + 2].var},
                  nest.loops[first].var};
  for (const size_t side : {0, 1}) {
    const Instruction::Side& share = tile.instruction.sides[side];
    const Loop& loop = nest.stage->loops[first + 1 + side];
    if (loop.kind != LoopKind::Unrolled || loop.is_reduced ||
        tile.elements[side].extent() != share.elements ||
        tile.threads[side].extent() != share.threads) {
      return std::nullopt;
    }
  }
  return tile.k.extent() == tile.instruction.depth ? std::optional(tile) : std::nullopt;
}

std::string describe(const Instruction& instruction) {
  return fmt::format("{} for {} in {}", instruction.name, to_string(instruction.input),
                     to_string(instruction.accumulator));
}

}  // namespace

bool fits(const Instruction& instruction, const Contraction& contraction) {
  const auto is_input = [&](const Expr& operand) { return operand.type() == instruction.input; };
  return contraction.is_matrix_product() && contraction.multiplies_operands() &&
         contraction.accumulator == instruction.accumulator &&
         std::ranges::all_of(contraction.operands, is_input);
}

const Instruction* find_instruction(const ScheduledStage& stage) {
  const Contraction contraction = analyze_contraction(stage.stage);
  for (const Instruction& instruction : instruction_table()) {
    const bool is_named = stage.instruction.empty() || stage.instruction == instruction.name;
    if (is_named && fits(instruction, contraction)) return &instruction;
  }
  return nullptr;
}

std::string tensorize_obstacle(const Nest& nest, const std::vector<Nest>& nests) {
  const Instruction* instruction = find_instruction(*nest.stage);
  const auto is_read = [](const Expr& operand) { return operand.as<Load>() != nullptr; };
  if (instruction == nullptr ||
      !std::ranges::all_of(analyze_contraction(nest.stage->stage).operands, is_read)) {
    return fmt::format(
        "tensor cores sum products of two elements, with {}; as_matrix makes such a stage",
        join(map_each(instruction_table(), [](const Instruction& row) { return describe(row); })));
  }
  const std::optional<Tile> tile = tile_of(nest);
  if (!tile) {
    const auto& [m, n] = instruction->sides;
    return fmt::format(
        "the loop needs {} steps, unrolled loops of {} and {} inside it, and loops of {} and {} "
        "threads around it; docs/cuda.md shows the nest",
        instruction->depth, m.elements, n.elements, m.threads, n.threads);
  }
  const std::array vars{tile->threads[0], tile->threads[1], tile->elements[0], tile->elements[1],
                        tile->k};
  for (const Nest::Guard& guard : nest.guards) {
    if (std::ranges::any_of(vars, [&](const Var& var) { return uses(guard.index, var); }))
      return "a tile may hang over the end of the tensor; let as_matrix round the sizes up";
  }
  const std::vector<Load> reads = loads_in(nest.values.front());
  for (size_t side = 0; side < reads.size(); ++side) {
    const Nest& source = nest_of(nests, reads[side].buffer);
    if (!source.is_shared() || !tile->can_load(source.in_storage(reads[side]), side)) {
      return fmt::format(
          "{} must lie in shared memory, in runs of {} bytes along the sum, and be read as "
          "docs/cuda.md shows",
          source.stage->name, kWidestAccessBytes);
    }
  }
  return "";
}

std::optional<GpuOp> as_matrix_product(const Nest& nest, const Expr& value,
                                       const Load& accumulator) {
  const std::optional<Tile> tile = tile_of(nest);
  if (!tile) return std::nullopt;
  const auto& [m, n] = tile->instruction.sides;
  GpuOp op{.kind = GpuOp::Kind::MatrixProduct, .instruction = &tile->instruction};
  for (int64_t i = 0; i < m.elements * n.elements; ++i) {
    const Substitution at{{tile->elements[0], i / n.elements}, {tile->elements[1], i % n.elements}};
    op.written.push_back({accumulator.buffer, substituter(at)(accumulator.indices)});
  }
  const Index lane = (Index(tile->threads[0]) * n.threads) + tile->threads[1];
  for (const Load& operand : loads_in(value)) {
    const size_t side = op.read.size();
    const int64_t rows = tile->instruction.sides[side].extent();
    const Index run = floor_mod(floor_div(lane, rows), tile->instruction.depth / tile->run());
    op.read.push_back(tile->element_of(operand, side, floor_mod(lane, rows), run * tile->run()));
  }
  return op;
}

}  // namespace tilewright
