#include "codegen/loops/hoist_checks.h"

#include <algorithm>
#include <unordered_map>

#include "ir/checked_index.h"
#include "ir/extremes.h"
#include "ir/prove.h"
#include "ir/rewrite.h"
#include "ir/support.h"

namespace tilewright {
namespace {

/// Sums of a few values within this cannot overflow.
constexpr int64_t kFarthest = int64_t{1} << 58;

class Hoister {
 public:
  /// `facts` hold around `loop`.
  Hoister(const For& loop, const std::vector<Index>& facts) : facts_(facts) {
    for_each_loaded(loop.var.extent(), [&](const Expr& value) {
      for_each_expr(value, [&](const Expr& part) { evaluated_.push_back(part); });
    });
    for_each_stmt(loop.body, [&](const Stmt& part) {
      if (const auto* scope = part.as<Allocate>()) add_once(changed_, scope->buffer);
      if (const auto* store = part.as<Store>()) {
        for (const Write& write : store->writes) add_once(changed_, write.buffer);
      }
    });
    find_checks(loop.body, {loop.var}, {});
  }

  /// Where this holds, all the checks that were found do.
  [[nodiscard]] const Expr& condition() const { return condition_; }
  [[nodiscard]] bool has_any() const {
    return std::ranges::any_of(sums_, [](const auto& entry) { return entry.second.has_value(); });
  }

  [[nodiscard]] Stmt unchecked(const Stmt& stmt) const {
    Rewriter rewriter([&](const Expr& part) {
      const auto* read = part.as<Load>();
      if (read == nullptr) return part;
      std::vector<Index> indices = read->indices;
      for (size_t i = 0; i < indices.size(); ++i) {
        for (const auto& [coefficient, atom] : read->indices[i].terms()) {
          const auto found = sums_.find(Index(atom));
          if (found != sums_.end() && found->second)
            indices[i] += (*found->second - Index(atom)) * coefficient;
        }
      }
      return load(read->buffer, std::move(indices));
    });
    return rewrite(stmt, rewriter);
  }

 private:
  void find_checks(const Stmt& stmt, std::vector<Var> running, std::vector<Index> guards) {
    if (stmt.is_empty()) return;
    for (const Expr& expr : exprs_of(stmt)) {
      for (const Load& read : loads_in(expr)) {
        for (const Index& index : read.indices) {
          for (const Term& term : index.terms()) note(term.atom, running, guards);
        }
      }
    }
    if (const auto* loop = stmt.as<For>()) running.push_back(loop->var);
    if (const auto* branch = stmt.as<If>(); branch != nullptr && branch->otherwise.is_empty())
      append(guards, implied_facts(branch->condition, true));
    map_children(stmt, [&](const Stmt& child) {
      find_checks(child, running, guards);
      return child;
    });
  }

  /// A check goes only if all the places where it stands are covered.
  void note(const Atom& atom, const std::vector<Var>& running, const std::vector<Index>& guards) {
    const std::optional<RangeCheck> check = as_range_check(atom);
    if (!check) return;
    const Index sum = check->as_sum();
    const std::optional<Expr> low = always_holds(sum, running, guards);
    const std::optional<Expr> high = always_holds(check->extent - 1 - sum, running, guards);
    std::optional<Index>& entry = sums_.try_emplace(Index(atom), sum).first->second;
    if (low && high && moves(sum, running)) {
      for (const Expr& test : conjuncts_of(*low && *high)) {
        if (!contains(conjuncts_of(condition_), test)) condition_ = condition_ && test;
      }
    } else {
      entry.reset();
    }
  }

  static bool moves(const Index& index, const std::vector<Var>& running) {
    return std::ranges::any_of(running, [&](const Var& var) { return uses(index, var); });
  }

  /// A condition outside the loop under which `margin` is >= 0 wherever the guards are.
  [[nodiscard]] std::optional<Expr> always_holds(const Index& margin,
                                                 const std::vector<Var>& running,
                                                 const std::vector<Index>& guards) const {
    const auto moves_by_data = [&](const Term& term) {
      return term.atom->has_loads && moves(Index(term.atom), running);
    };
    if (std::ranges::any_of(margin.terms(), moves_by_data)) return std::nullopt;
    std::optional<Index> least;
    for (const Index& guard : guards) {
      // A guard that data bounds is the range of the loop, and so the tighter one.
      if (!moves(margin - guard, running) && (!least || guard.has_loads())) least = margin - guard;
    }
    if (!least) {
      const std::optional<Index> most = highest(-margin, running);
      if (!most) return std::nullopt;
      least = -*most;
    }
    if (!can_be_evaluated(*least) || !can_be_evaluated(margin)) return std::nullopt;
    Expr holds = non_negative(*least);
    for (const Term& term : margin.terms()) {
      const Index part(term.atom);
      if (term.atom->has_loads) holds = holds && part <= kFarthest && part >= -kFarthest;
    }
    return holds;
  }

  /// Whether the loads of `index` can be made before the loop.
  [[nodiscard]] bool can_be_evaluated(const Index& index) const {
    bool is_safe = true;
    for_each_expr(index, [&](const Expr& part) {
      if (contains(evaluated_, part)) return;
      is_safe &= part.as<Require>() == nullptr;
      const auto* read = part.as<Load>();
      for (size_t i = 0; read != nullptr && i < read->indices.size(); ++i)
        is_safe &= !contains(changed_, read->buffer) &&
                   prove_in_range(read->indices[i], read->buffer.shape()[i], facts_);
    });
    return is_safe;
  }

  const std::vector<Index>& facts_;
  std::vector<Expr> evaluated_;  // By the loop's own extent.
  std::vector<Buffer> changed_;
  std::unordered_map<Index, std::optional<Index>> sums_;
  Expr condition_ = true;
};

bool has_checks(const Stmt& stmt) { return std::ranges::any_of(exprs_of(stmt), has_check); }

Stmt hoist(const Stmt& stmt, std::vector<Index> facts) {
  if (!any_stmt(stmt, has_checks)) return stmt;
  const auto inside = [&](const Stmt& outer) {
    return map_children(outer, [&](const Stmt& child) { return hoist(child, facts); });
  };
  if (const auto* branch = stmt.as<If>()) {
    const Stmt otherwise = hoist(branch->otherwise, facts);
    append(facts, implied_facts(branch->condition, true));
    return make_if(branch->condition, hoist(branch->then, facts), otherwise);
  }
  const auto* loop = stmt.as<For>();
  if (loop == nullptr || loop->kind == LoopKind::Parallel || loop->kind == LoopKind::Unrolled)
    return inside(stmt);
  const Hoister hoister(*loop, facts);
  if (!hoister.has_any() || hoister.condition().is(0)) return inside(stmt);
  return make_if(hoister.condition(), inside(hoister.unchecked(stmt)), stmt);
}

}  // namespace

Stmt hoist_checks(const Stmt& stmt) { return hoist(stmt, {}); }

}  // namespace tilewright
