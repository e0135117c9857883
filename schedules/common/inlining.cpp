#include "schedules/common/inlining.h"

#include <algorithm>

#include <unordered_set>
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
constexpr double kStoreInstructions = 5;
constexpr double kMathInstructions = 14;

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

double instructions_in(const Expr& value) {
  double count = 0;
  for_each_expr(value, [&](const Expr& part) {
    count += part.as<Load>() != nullptr ? 1 : 0;
    const auto* operation = part.as<Operation>();
    if (operation == nullptr) return;
    const Op op = operation->op;
    // A load can widen what it brings.
    count += op == Op::Div || op >= Op::Exp || op == Op::Sqrt ? kMathInstructions
             : op == Op::Cast                                 ? 0.5
                                                              : 1;
  });
  return count;
}

/// The reads of `tensor` for each point of the loops of `reader`. The cases of its short axes share
/// theirs.
double reads_for_each_point(const Stage& reader, const Buffer& tensor) {
  const std::vector<Substitution> cases = cases_along(reader, short_axes(reader));
  if (cases.size() == 1)
    return static_cast<double>(std::ranges::count(reader.reads(), tensor, &Load::buffer));
  std::unordered_set<Expr> reads;
  for (const Substitution& point : cases) {
    for (const Load& read : loads_in(substitute(reader.values().front(), point))) {
      if (read.buffer == tensor) reads.insert(load(tensor, read.indices));
    }
  }
  return static_cast<double>(reads.size()) / static_cast<double>(cases.size());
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
  const double cost = instructions_in(value);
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
    if (choices.pick(stage.name + ".inline", options)) {
      schedule.apply(steps::Inline{stage.name});
    }
  }
}

}  // namespace tilewright
