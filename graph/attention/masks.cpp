#include "graph/attention/masks.h"

#include <algorithm>
#include <cmath>

#include "ir/extents.h"
#include "ir/extremes.h"

namespace tilewright {
namespace {

/// Models hide a key by adding minus infinity, or the lowest finite number. Beside any score that
/// is not hidden, the weight of one this low is exactly 0.
constexpr double kHiddenScore = -1e30;
/// So many queries share a flag. Every tile of queries divides it.
constexpr int64_t kQueriesPerGroup = 64;
/// A factor from here up leaves a hidden score hidden.
constexpr double kSmallestScale = 1e-6;
/// The most maps, and the most operations, that are inlined into a score.
constexpr int kMostInlinedMaps = 64;
constexpr int64_t kMostMaskNodes = 96;

bool is_cheap(const Expr& value) {
  int64_t nodes = 0;
  bool is_dear = false;
  for_each_expr(value, [&](const Expr& part) {
    const auto* operation = part.as<Operation>();
    const auto* read = part.as<Load>();
    is_dear |= operation != nullptr && is_math_function(operation->op);
    is_dear |= read != nullptr && std::ranges::any_of(read->indices, &Index::has_loads);
    ++nodes;
  });
  return !is_dear && nodes <= kMostMaskNodes;
}

class MaskInliner {
 public:
  MaskInliner(const StageEditor& editor, const AttentionForm& form)
      : editor_(editor), form_(form) {}

  /// Smaller tensors stay, unless they only count positions. With `goes_through_all`, none does.
  Expr inline_maps(const Expr& value, bool goes_through_all = false) {
    return replace_loads(value, [&](const Load& read) -> std::optional<Expr> {
      if (editor_.map(read.buffer) == nullptr || editor_.is_named(read.buffer) || budget_-- <= 0)
        return std::nullopt;
      const bool has_query = uses(read, form_.query) || form_.query.extent() == 1;
      const bool is_large = has_query && uses(read, form_.key);
      const Expr inlined = inline_maps(editor_.inlined(read), goes_through_all || !is_large);
      const bool pays = is_large || goes_through_all || loads_in(inlined).empty();
      return pays && is_cheap(inlined) ? std::optional(inlined) : std::nullopt;
    });
  }

 private:
  const StageEditor& editor_;
  const AttentionForm& form_;
  int budget_ = kMostInlinedMaps;
};

const std::vector<Expr>* as_choice(const Expr& value) {
  const auto* parts = value.operands_of(Op::Choose);
  return parts != nullptr ? parts : value.operands_of(Op::Select);
}

/// The operands of `value` that hide the key if any of them does.
std::vector<Expr> hiding_operands(const Expr& value) {
  if (const auto* terms = value.operands_of(Op::Add)) return *terms;
  const auto number = [](const Expr& part) {
    return is_positive(part) ? part.as<Literal>()->value.real() : 0;
  };
  if (const auto* parts = value.operands_of(Op::Div); parts != nullptr && number(parts->back()) > 0)
    return 1 / number(parts->back()) >= kSmallestScale ? std::vector{parts->front()}
                                                       : std::vector<Expr>();
  const auto* factors = value.operands_of(Op::Mul);
  for (size_t i = 0; factors != nullptr && i < 2; ++i) {
    if (number((*factors)[i]) >= kSmallestScale) return {(*factors)[1 - i]};
  }
  return {};
}

/// Adds the indices that are >= 0 wherever `score` is not minus infinity.
void add_visible_facts(const Expr& score, std::vector<Index>& facts) {
  const auto* choice = as_choice(score);
  for (const size_t side : {1, 2}) {
    if (choice == nullptr || !(*choice)[3 - side].is(-INFINITY)) continue;
    append(facts, implied_facts(choice->front(), side == 1));
    add_visible_facts((*choice)[side], facts);
  }
  for (const Expr& part : hiding_operands(score)) add_visible_facts(part, facts);
}

/// A condition under which `score` is hidden, whatever the `product` is.
Expr is_hidden(const Expr& score, const Buffer& product) {
  const auto needs_product = [&](const Expr& value) {
    return std::ranges::count(loads_in(value), product, &Load::buffer) > 0;
  };
  if (!needs_product(score)) return score <= kHiddenScore;
  if (const auto* choice = as_choice(score); choice != nullptr && !needs_product(choice->front())) {
    const Expr if_true = is_hidden((*choice)[1], product);
    const Expr if_false = is_hidden((*choice)[2], product);
    return if_true == if_false ? if_true : select(choice->front(), if_true, if_false);
  }
  Expr any = false;
  for (const Expr& part : hiding_operands(score)) any = any || is_hidden(part, product);
  return any;
}

Expr add_maximum(StageEditor& editor, const std::string& name, const std::vector<Var>& axes,
                 const Var& reduced, const Expr& counts, const Expr& flag) {
  const Reducer any = max_reducer(flag.type());
  const Buffer tensor(name, flag.type(), extents_of(axes));
  editor.add(
      {tensor,
       Reduce{axes, {reduced}, any, {operate(Op::Select, {counts, flag, any.identities[0]})}}});
  return load(tensor, as_indices(axes));
}

}  // namespace

Expr with_mask_inlined(const StageEditor& editor, const AttentionForm& form) {
  return MaskInliner(editor, form).inline_maps(form.score);
}

std::vector<Index> visible_range(const AttentionForm& form, int64_t group) {
  std::vector<Index> facts;
  add_visible_facts(form.score, facts);
  const Var member("member", group);
  const Index in_group = (floor_div(form.query, group) * group) + member;
  std::vector<Index> range;
  for (const Index& fact : facts) {
    if (fact.has_loads() || fact.coefficient(form.key) == 0) continue;
    if (const auto weaker = highest(substitute(fact, {{form.query, in_group}}), {member}))
      add_once(range, *weaker);
  }
  return range;
}

Index BlockFlags::needs_block(const AttentionForm& form, const Var& block, int64_t length) {
  const Expr hidden = is_hidden(form.score, form.product.as<Load>()->buffer);
  if (!contains(vars_in(hidden), form.key) || block.extent() == 1) return 0;

  std::vector<Var> axes = used_axes(hidden, form.outer);
  std::vector<Index> indices = as_indices(axes);
  if (contains(vars_in(hidden), form.query))
    indices.push_back(floor_div(form.query, kQueriesPerGroup));
  indices.emplace_back(block);

  axes.insert(axes.begin(), {form.key, form.query});
  stand_ins_.resize(std::max(stand_ins_.size(), axes.size()));
  Substitution alike;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Index& extent = axes[i].extent();
    alike.emplace(axes[i], stand_ins_[i].try_emplace(extent, "axis", extent).first->second);
  }
  const Expr key = substitute(hidden, alike);
  if (!known_.contains(key)) known_.emplace(key, add_stages(hidden, form, block, length));
  return to_index(load(known_.at(key), std::move(indices))) - 1;
}

/// A query that sees no key needs them all: where the mask is finite, it averages the values.
Buffer BlockFlags::add_stages(const Expr& is_hidden, const AttentionForm& form, const Var& block,
                              int64_t length) {
  std::vector<Var> outer = used_axes(is_hidden, form.outer);
  std::vector<Var> rows = outer;
  append(rows, used_axes(is_hidden, {form.query}));
  std::vector<Var> blocks = rows;
  blocks.push_back(block);

  const Var inside("key", length);
  const Index key = (Index(block) * length) + inside;
  const Expr is_visible = cast(DType::I32, !substitute(is_hidden, {{form.key, key}}));
  const Expr sees_block =
      add_maximum(editor_, "sees_block", blocks, inside, key < form.key.extent(), is_visible);
  const Expr sees_any = add_maximum(editor_, "sees_any", rows, block, true, sees_block);
  const Expr is_needed = max(sees_block, 1 - sees_any);
  if (rows == outer) return editor_.add_map("needs_block", blocks, is_needed).as<Load>()->buffer;

  const Var group("group", ceil_div(form.query.extent(), kQueriesPerGroup));
  const Var member("member", kQueriesPerGroup);
  const Index query = (Index(group) * kQueriesPerGroup) + member;
  append(outer, std::vector{group, block});
  return add_maximum(editor_, "needs_block", outer, member, query < form.query.extent(),
                     substitute(is_needed, {{form.query, query}}))
      .as<Load>()
      ->buffer;
}

}  // namespace tilewright
