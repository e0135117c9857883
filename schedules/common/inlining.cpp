#include "schedules/common/inlining.h"

#include <algorithm>
#include <unordered_set>

#include "ir/borders.h"
#include "ir/growth.h"
#include "te/contraction.h"
#include "te/short_axes.h"

namespace tilewright {
namespace {

/// Deeper expressions are left in pieces, well short of the limit that ir/ sets.
constexpr int kDeepest = kMaxExprDepth / 4;
/// Up to this many reads of each element, testing a condition costs less than making a copy.
constexpr double kFewReads = 32;

constexpr int64_t kMostCopiedNodes = 400;
constexpr double kMostRepeatedOperations = 64;
/// The instructions that storing an element is worth, with the loops and the cache that it takes.
constexpr double kStoreInstructions = 8;
/// A scatter with no free last axis takes one element at a time.
constexpr double kMostScalarInstructions = 4;
constexpr double kMathInstructions = 14;
/// The part of a stencil's further rows that a tile cannot share.
constexpr double kUnsharedRows = 0.2;

int64_t size_of(const Expr& value) {
  int64_t nodes = 0;
  for_each_expr(value, [&](const Expr&) { ++nodes; });
  return nodes;
}

bool has_division(const Index& index) {
  return std::ranges::any_of(index.terms(), [](const Term& term) {
    return term.atom->newest_axis != 0 && !Var::from(term.atom);
  });
}

/// The reads that are left if those that differ only by a few rows count as one: a register tile of
/// several rows makes them once.
double unshared_reads(const std::vector<Load>& reads, const Stage& reader) {
  const std::vector<Var> axes = reader.axes();
  if (reader.as<Map>() == nullptr || axes.size() < 2 || !short_axes(reader).empty() ||
      !reader.layout.is_plain())
    return static_cast<double>(reads.size());
  std::unordered_set<Expr> columns;
  for (const Load& read : reads) {
    columns.insert(load(read.buffer, map_each(read.indices, [&](const Index& index) {
                          const Index plain = interior_of(index);
                          return uses(plain, axes[axes.size() - 2]) ? plain.with_offset(0) : plain;
                        })));
  }
  return static_cast<double>(columns.size()) +
         (kUnsharedRows * static_cast<double>(reads.size() - columns.size()));
}

double instructions_in(const Stage& map) {
  double count = unshared_reads(map.reads(), map);
  for_each_expr(map.values().front(), [&](const Expr& part) {
    const auto* operation = part.as<Operation>();
    if (operation == nullptr) return;
    const Op op = operation->op;
    if (is_math_function(op) || op == Op::Sqrt || (op == Op::Div && is_float(part.type()))) {
      count += kMathInstructions;
    } else {
      count += op == Op::Cast ? 0.5 : 1;  // A load can widen what it brings.
    }
  });
  return count;
}

/// The reads of `tensor` for each point of the loops of `reader`. The cases of its short axes share
/// theirs.
double reads_for_each_point(const Stage& reader, const Buffer& tensor) {
  const std::vector<Substitution> cases = cases_along(reader, short_axes(reader));
  std::vector<Load> reads;
  for (const Substitution& point : cases) {
    Rewriter at_point = substituter(point);
    for (const Load& read : (point.empty() ? reader : reader.rewritten(at_point)).reads()) {
      if (read.buffer == tensor) add_once(reads, read);
    }
  }
  return unshared_reads(reads, reader) / static_cast<double>(cases.size());
}

bool is_scalar_scatter(const ScheduledStage* reader) {
  const auto* scatter = reader->stage.as<Scatter>();
  return scatter != nullptr &&
         (scatter->axes.empty() || !scatter->is_free(scatter->axes.size() - 1));
}

/// The best guess first.
std::vector<bool> inlining_options(const Schedule& schedule, const Stage& stage) {
  const Expr& value = stage.as<Map>()->value;
  const std::vector<const ScheduledStage*> readers = schedule.readers_of(stage.tensor);
  int64_t places = 0;
  int64_t size_of_readers = 0;
  double reads = 0;
  double most_reuse = 0;  // At any value of the symbolic sizes.
  bool feeds_contraction = false;
  bool feeds_dots = false;
  for (const ScheduledStage* reader : readers) {
    places += std::ranges::count(reader->stage.reads(), stage.tensor, &Load::buffer);
    const double count = reads_for_each_point(reader->stage, stage.tensor);
    reads += count * iteration_count(reader->stage);
    most_reuse += count * worst_ratio(loop_extents(reader->stage), stage.tensor.shape());
    const Contraction contraction = analyze_contraction(reader->stage);
    feeds_contraction |= contraction.has_reuse;
    feeds_dots |= contraction.dot.has_value();
    for (const Expr& outer : reader->stage.values()) {
      size_of_readers += size_of(outer);
      if (outer.node()->depth + value.node()->depth > kDeepest) return {false};
    }
  }
  if (has_costly_cases(stage)) return {false};
  if (std::ranges::any_of(readers, is_scalar_scatter) &&
      instructions_in(stage) > kMostScalarInstructions)
    return {false, true};
  const double reuse = reads / std::max(iteration_count(stage), 1.0);
  if (value.as<Literal>() != nullptr || (places == 1 && most_reuse <= 1)) return {true};

  if (const auto* read = value.as<Load>()) {
    const bool is_linear = std::ranges::none_of(read->indices, has_division);
    return is_linear || !feeds_contraction ? std::vector{true} : std::vector{false, true};
  }
  if (feeds_dots) return {false};  // A tile instruction takes its operands only from memory.
  // The code could double at each stage, so copies are made only into a reader that is still small.
  if (places * size_of(value) + size_of_readers > kMostCopiedNodes) return {false};
  const int64_t operations = operation_count(stage);
  if (static_cast<double>(operations) * most_reuse > kMostRepeatedOperations) return {false};
  // Each use either computes the element, or loads it.
  const double cost = instructions_in(stage);
  const bool is_light =
      operations == 0 ? reuse <= kFewReads : reuse * (cost - 1) <= cost + kStoreInstructions;
  const bool is_cheaper = is_light && !feeds_contraction;
  return {is_cheaper, !is_cheaper};
}

}  // namespace

void inline_maps(Schedule& schedule, Choices& choices, const std::set<std::string>& stored,
                 bool are_copies_dear) {
  // From the end: once both arms of a diamond are inlined, its top is read in one place.
  for (size_t i = schedule.stages().size(); i-- > 0;) {
    const ScheduledStage& stage = schedule.stages()[i];
    if (stage.stage.as<Map>() == nullptr || contains(schedule.outputs(), stage.stage.tensor))
      continue;
    if (stored.contains(stage.name)) continue;
    std::vector<bool> options = inlining_options(schedule, stage.stage);
    if (are_copies_dear && options.size() > 1) options = {true, false};
    if (choices.pick_structure(stage.name + ".inline", options)) {
      schedule.apply(steps::Inline{stage.name});
    }
  }
}

}  // namespace tilewright
