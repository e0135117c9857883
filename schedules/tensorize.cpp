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

  /// Whether each thread reads the row that its accumulators belong to.
  [[nodiscard]] bool owns(const Load& operand, size_t side) const {
    const Instruction::Side& share = instruction.sides[side];
    const Index own = (Index(threads[side]) * share.thread_stride) +
                      (Index(elements[side]) * share.element_stride);
    return element_of(operand, side, own, k) == operand;
  }
};

/// Brings a thread's part of one operand into registers. The operand's tile is cut into matrices of
/// 8 rows of 16 bytes, first along its side. Of each, a thread holds one word: thread 4 * g + m has
/// word m of row g.
class FragmentLoader {
 public:
  FragmentLoader(const Tile& tile, const Nest& nest, const Nest& source, Load operand, size_t side)
      : tile_(tile),
        nest_(nest),
        source_(source),
        operand_(std::move(operand)),
        side_(side),
        run_(run_length(operand_.buffer.type())),
        across_(tile.instruction.sides[side].extent() / kRows),
        matrices_(across_ * tile.instruction.depth / run_) {}

  /// Returns the fragment's first element, in a new buffer, and the statement that fills it.
  [[nodiscard]] std::pair<Load, Stmt> run() const {
    const Var lane("lane", run_);
    const Var row("row", kRows);
    const Var matrix("matrix", matrices_);
    if (whole_vector(source_.in_storage(element(matrix, row, lane)), lane))
      return load_matrices(GpuOp::Kind::LoadMatrices);
    if (run_ == kRows && whole_vector(source_.in_storage(element(matrix, lane, row)), lane))
      return load_matrices(GpuOp::Kind::LoadTransposed);
    return load_elements();
  }

 private:
  static constexpr int64_t kRows = 8;
  static constexpr int64_t kWordsInRun = 4;
  static constexpr int64_t kMostMatrices = 4;

  [[nodiscard]] Load element(const Index& matrix, const Index& row, const Index& depth) const {
    return tile_.element_of(operand_, side_, (floor_mod(matrix, across_) * kRows) + row,
                            (floor_div(matrix, across_) * run_) + depth);
  }

  [[nodiscard]] Buffer registers(int64_t matrices) const {
    return {
        source_.stage->name + "_fragment", operand_.buffer.type(), {matrices, run_ / kWordsInRun}};
  }

  /// An unrolled loop whose iterations can load in pairs, where one has room for two fragments.
  [[nodiscard]] std::optional<Var> paired_loop() const {
    const std::vector<For> loops = nest_.loops_inside(source_.enclosing.back().var).value();
    for (auto i = std::ssize(loops) - std::ptrdiff_t{kTensorizedLoops};
         i-- > 0 && 2 * matrices_ <= kMostMatrices;) {
      const For& loop = loops[i];
      if (loop.kind != LoopKind::Unrolled) break;
      if (uses(operand_, loop.var) && floor_mod(loop.var.extent(), 2) == 0) return loop.var;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::pair<Load, Stmt> load_matrices(GpuOp::Kind kind) const {
    const Index thread = (Index(tile_.threads[0]) * kWordsInRun) + tile_.threads[1];
    const Index matrix = floor_div(thread, kRows);
    const Index row = floor_mod(thread, kRows);
    const Index own = floor_mod(matrix, matrices_);
    Load start = kind == GpuOp::Kind::LoadMatrices ? element(own, row, 0) : element(own, 0, row);
    Index first = 0;
    int64_t count = matrices_;
    if (const std::optional<Var> loop = paired_loop()) {
      const Substitution either{{*loop, (floor_div(*loop, 2) * 2) + floor_div(matrix, matrices_)}};
      start.indices = substituter(either)(start.indices);
      first = floor_mod(*loop, 2) * matrices_;
      count *= 2;
    }
    const Buffer fragment = registers(count);
    return {{fragment, {first, 0}},
            make_gpu_op({kind, {{fragment, {0, 0}}}, {source_.in_storage(start)}, count})};
  }

  [[nodiscard]] std::pair<Load, Stmt> load_elements() const {
    const Buffer fragment = registers(matrices_);
    const Var matrix("matrix", matrices_);
    const Var part("part", run_ / kWordsInRun);
    const Index depth = (Index(tile_.threads[1]) * part.extent()) + part;
    const Load from = source_.in_storage(element(matrix, tile_.threads[0], depth));
    const Stmt one = make_store({{fragment, {matrix, part}, load(from.buffer, from.indices)}});
    return {{fragment, {0, 0}},
            make_for(matrix, LoopKind::Unrolled, make_for(part, LoopKind::Unrolled, one))};
  }

  const Tile& tile_;
  const Nest& nest_;
  const Nest& source_;
  Load operand_;
  size_t side_;
  int64_t run_;
  /// The matrices along the side, and in all.
  int64_t across_;
  int64_t matrices_;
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
  const auto [first, second] = instruction.inputs;
  return fmt::format("{} for {}{} in {}", instruction.name, to_string(first),
                     first == second ? "" : fmt::format(" by {}", to_string(second)),
                     to_string(instruction.accumulator));
}

}  // namespace

bool fits(const Instruction& instruction, const Contraction& contraction) {
  return contraction.is_matrix_product() && contraction.multiplies_operands() &&
         contraction.accumulator == instruction.accumulator &&
         std::ranges::equal(contraction.operands, instruction.inputs, {}, &Expr::type);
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
    if (!source.is_shared() || !tile->owns(reads[side], side)) {
      return fmt::format("{} must lie in shared memory, and be read as docs/cuda.md shows",
                         source.stage->name);
    }
  }
  return "";
}

Stmt as_matrix_product(const Nest& nest, const std::vector<Nest>& nests, const Load& accumulator) {
  const std::optional<Tile> tile = tile_of(nest);
  if (!tile) return {};
  const auto& [m, n] = tile->instruction.sides;
  GpuOp op{.kind = GpuOp::Kind::MatrixProduct, .instruction = &tile->instruction};
  for (int64_t i = 0; i < m.elements * n.elements; ++i) {
    const Substitution at{{tile->elements[0], i / n.elements}, {tile->elements[1], i % n.elements}};
    op.written.push_back({accumulator.buffer, substituter(at)(accumulator.indices)});
  }
  std::vector<Stmt> steps;
  for (const Load& operand : loads_in(nest.values.front())) {
    const auto [fragment, fill] =
        FragmentLoader(*tile, nest, nest_of(nests, operand.buffer), operand, op.read.size()).run();
    op.read.push_back(fragment);
    steps.push_back(fill);
  }
  steps.push_back(make_gpu_op(op));
  return make_allocate(op.read[0].buffer, make_allocate(op.read[1].buffer, make_block(steps)));
}

}  // namespace tilewright
