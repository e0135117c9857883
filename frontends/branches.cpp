#include "frontends/branches.h"

#include <algorithm>
#include <array>

#include "frontends/input_file.h"
#include "te/ops/operands.h"

namespace tilewright {
namespace {

using Tensors = std::vector<Tensor>;

struct AddedArm {
  size_t first_block = 0;
  size_t last_block = 0;
  Tensors results;
};

class BranchBuilder {
 public:
  BranchBuilder(ModelBuilder& builder, const Branch& branch)
      : builder_(builder), branch_(branch), start_(builder.checkpoint()) {}

  Tensors run() {
    const std::array arms{&branch_.if_true, &branch_.if_false};
    for (const Arm* arm : arms) {
      try {
        added_.push_back(add_arm(*arm));
      } catch (const LimitError&) {
        throw;
      } catch (const UserError& error) {
        return add_other_alone(*arm, error);
      } catch (const ArmsDiffer&) {
        builder_.roll_back(start_);
        throw;
      }
    }
    const auto rank = [](const Tensor& result) { return result.rank(); };
    if (map_each(added_[0].results, rank) == map_each(added_[1].results, rank)) return merge();
    builder_.roll_back(start_);
    throw ArmsDiffer();
  }

 private:
  AddedArm add_arm(const Arm& arm) {
    const size_t first = builder_.begin_block(builder_.last_block() + 1, start_.block);
    builder_.block(first).title = fmt::format("{} of {}", arm.name, branch_.node.describe());
    Tensors results = arm.add();
    for (const SizeCheck& check : builder_.loose_axes.follow(RankUse::Any, results))
      builder_.add_check(branch_.node, check);
    return {first, builder_.last_block(), std::move(results)};
  }

  Tensors add_other_alone(const Arm& refused, const UserError& error) {
    const bool keeps_true = &refused == &branch_.if_false;
    builder_.roll_back(start_);
    const std::string_view reason = error.what();
    const std::string why(reason.substr(0, reason.find('\n')));
    builder_.add_check(branch_.node, {keeps_true ? branch_.condition : !branch_.condition,
                                      "the call takes a branch that cannot run: " + why});
    Tensors results = (keeps_true ? branch_.if_true : branch_.if_false).add();
    if (!branch_.is_speculative) {
      add_once(builder_.warnings, fmt::format("{}: calls that take {} will fail: {}",
                                              branch_.node.describe(), refused.name, why));
    }
    return results;
  }

  Tensors merge() {
    const size_t after = builder_.begin_block(builder_.block(start_.block).region, start_.block);
    BasicBlock& head = builder_.block(start_.block);
    head.condition = branch_.condition;
    head.next = added_[0].first_block;
    head.otherwise = added_[1].first_block;
    for (const AddedArm& arm : added_) builder_.block(arm.last_block).next = after;
    Tensors results;
    for (size_t i = 0; i < added_[0].results.size(); ++i) results.push_back(merge_result(i));
    return results;
  }

  Tensor merge_result(size_t position) {
    const Tensor& a = added_[0].results[position];
    const Tensor& b = added_[1].results[position];
    ops::expect_type(b, a.type(),
                     fmt::format("result {} of one branch, like the other's,", position));
    if (a.buffer() == b.buffer() || are_equal_numbers(a, b)) return a;
    Shape shape;
    for (int axis = 0; axis < a.rank(); ++axis)
      shape.push_back(merge_size(a.shape()[axis], b.shape()[axis]));
    Tensor variable = builder_.add_variable("chosen", a.type(), shape);
    for (const AddedArm& arm : added_) {
      builder_.block(arm.last_block)
          .transfers.push_back({variable.buffer(), arm.results[position].buffer()});
    }
    return variable;
  }

  /// Shapes and axes must stay known if both arms agree on them.
  bool are_equal_numbers(const Tensor& a, const Tensor& b) {
    if (!is_signed(a.type()) || a.shape() != b.shape() || !is_static(a.shape()) ||
        element_count(a.shape()).value() > ModelBuilder::kMostElements)
      return false;
    const std::optional<Array> first = builder_.value_of(a);
    const std::optional<Array> second = builder_.value_of(b);
    return first && second && first->integers() == second->integers();
  }

  Index merge_size(const Index& a, const Index& b) {
    if (a == b) return a;
    const auto known = std::ranges::find(sizes_, std::pair(a, b), &MergedSize::sides);
    if (known != sizes_.end()) return known->size;
    const Var size = updated_size("size", std::max(estimate(a), estimate(b)));
    builder_.block(added_[0].last_block).updates.push_back({size, a});
    builder_.block(added_[1].last_block).updates.push_back({size, b});
    sizes_.push_back({{a, b}, size});
    return size;
  }

  struct MergedSize {
    std::pair<Index, Index> sides;
    Var size;
  };

  ModelBuilder& builder_;
  const Branch& branch_;
  ModelBuilder::Checkpoint start_;
  std::vector<AddedArm> added_;
  std::vector<MergedSize> sizes_;
};

}  // namespace

std::vector<Tensor> add_branch(ModelBuilder& builder, const Branch& branch) {
  if (branch.condition.as<Literal>() != nullptr)
    return (branch.condition.is(1) ? branch.if_true : branch.if_false).add();
  return BranchBuilder(builder, branch).run();
}

}  // namespace tilewright
