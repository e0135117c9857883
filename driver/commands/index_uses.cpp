#include "driver/commands/index_uses.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "ir/checked_index.h"
#include "te/ranges.h"

namespace tilewright {
namespace {

/// For an index that is in range whatever the data, such as a hash or a clamped sum.
constexpr int64_t kAnyByte = 256;
/// For one that arithmetic leads to, and that is checked.
constexpr int64_t kZeroOrOne = 2;

class UseFinder {
 public:
  /// All the readers of `stage` have been visited.
  void visit(const Stage& stage) {
    if (const auto* map = stage.as<Map>(); map != nullptr && uses.contains(stage.tensor))
      trace(map->value, IndexUse(uses.at(stage.tensor)));
    if (const auto* reduce = stage.as<Reduce>()) {
      for (const Index& guard : range_of(*reduce).guards) note_range(guard, reduce->reduced);
    } else if (const auto* scatter = stage.as<Scatter>()) {
      note_indices({stage.tensor, scatter->targets});
    }
    for (const Load& read : stage.reads()) note_indices(read);
    // What is computed from an index in any other way is as uncertain as a sum.
    if (stage.as<Map>() == nullptr && uses.contains(stage.tensor)) {
      for (const Load& read : stage.reads()) note(read.buffer, {kZeroOrOne});
    }
  }

  std::unordered_map<Buffer, IndexUse> uses;

 private:
  void note(const Buffer& tensor, IndexUse use) {
    if (!is_integer(tensor.type())) return;
    IndexUse& known = uses.try_emplace(tensor, use).first->second;
    known = {std::min(known.limit, use.limit), known.is_offsets || use.is_offsets};
  }

  void note_indices(const Load& read) {
    for (size_t axis = 0; axis < read.indices.size(); ++axis) {
      const Index& index = read.indices[axis];
      const bool is_alone = index.terms().size() == 1 && index == Index(index.terms()[0].atom);
      for_each_loaded(index, [&](const Expr& value) {
        if (is_alone) {
          trace(value, {estimate(read.buffer.shape()[axis])}, has_check(value));
        } else {
          note_all(value, has_check(value));
        }
      });
    }
  }

  /// The bounds of a range also stand in the indices of its reads, whose checks they settle.
  void note_range(const Index& guard, const std::vector<Var>& reduced) {
    const auto axis = std::ranges::find_if(
        reduced, [&](const Var& each) { return guard.coefficient(each) != 0; });
    const std::vector<Load> ends = loads_in(guard);
    for (const Load& end : ends) {
      if (axis == reduced.end() || !is_integer(end.buffer.type())) continue;
      const bool is_offsets = std::ranges::count(ends, end.buffer, &Load::buffer) > 1;
      if (ends.size() > 1 && !is_offsets) continue;
      bounds_.insert(end.buffer);
      note(end.buffer, {estimate(axis->extent()), is_offsets});
    }
  }

  void note_all(const Expr& value, bool is_checked) {
    for (const Load& read : loads_in(value)) {
      if (!bounds_.contains(read.buffer)) note(read.buffer, {is_checked ? kZeroOrOne : kAnyByte});
    }
  }

  /// Follows `value` through conversions, clamps, and the turn of a negative index.
  void trace(const Expr& value, IndexUse use, bool is_checked = true) {
    if (const auto* read = value.as<Load>()) {
      note(read->buffer, use);
    } else if (const auto* check = value.as<Require>()) {
      trace(check->value, use, is_checked);
    } else if (const std::optional<Expr> same = unchanged_operand(value)) {
      trace(*same, use, is_checked);
    } else {
      note_all(value, is_checked);
    }
  }

  static std::optional<Expr> unchanged_operand(const Expr& value) {
    const auto* operation = value.as<Operation>();
    if (operation == nullptr) return std::nullopt;
    const auto& [op, operands] = *operation;
    if (op == Op::Cast || ((op == Op::Min || op == Op::Max) && loads_in(operands[1]).empty()))
      return operands[0];
    const bool turns_negative = (op == Op::Choose || op == Op::Select) &&
                                is_integer(value.type()) && operands[0] == (operands[2] < 0);
    return turns_negative ? std::optional(operands[2]) : std::nullopt;
  }

  std::unordered_set<Buffer> bounds_;
};

}  // namespace

std::unordered_map<Buffer, IndexUse> find_index_uses(const Plan& plan) {
  UseFinder finder;
  const auto visit_views = [&] {
    for (const Stage& view : std::views::reverse(plan.views.stages)) {
      if (finder.uses.contains(view.tensor)) finder.visit(view);
    }
  };
  for (const Kernel& kernel : std::views::reverse(plan.kernels)) {
    const size_t known = finder.uses.size();
    for (const Stage& stage : std::views::reverse(kernel.program.stages)) {
      if (stage.is_computed()) finder.visit(stage);
    }
    if (finder.uses.size() > known) visit_views();
  }
  std::erase_if(finder.uses, [&](const auto& entry) {
    return entry.second.limit <= kZeroOrOne ||
           std::ranges::count(plan.inputs, entry.first, &Port::tensor) == 0;
  });
  return std::move(finder.uses);
}

}  // namespace tilewright
