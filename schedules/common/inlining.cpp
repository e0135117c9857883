#include "schedules/common/inlining.h"

#include <algorithm>

#include "ir/growth.h"
#include "te/contraction.h"

namespace tilewright {
namespace {

/// Deeper expressions are left in pieces, well short of the limit that ir/ sets.
constexpr int kDeepest = kMaxExprDepth / 4;
/// Up to this many reads of each element, testing a condition costs less than making a copy.
constexpr double kFewReads = 32;

constexpr int64_t kMostCopiedNodes = 400;
constexpr double kMostRepeatedOperations = 64;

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
    const auto count = std::ranges::count(reader->stage.reads(), stage.tensor, &Load::buffer);
    places += count;
    reads += static_cast<double>(count) * iteration_count(reader->stage);
    most_reuse +=
        static_cast<double>(count) * worst_ratio(loop_extents(reader->stage), stage.tensor.shape());
    const Contraction contraction = analyze_contraction(reader->stage);
    feeds_contraction |= contraction.has_reuse;
    feeds_dots |= contraction.dot.has_value();
    for (const Expr& outer : reader->stage.values()) {
      size_of_readers += size_of(outer);
      if (outer.node()->depth + value.node()->depth > kDeepest) return {false};
    }
  }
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
  const bool is_cheaper = operations == 0 && reuse <= kFewReads && !feeds_contraction;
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
