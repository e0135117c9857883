#include "codegen/loops/bound_loops.h"

#include <algorithm>

#include "ir/prove.h"

namespace tilewright {
namespace {

/// The iterations [begin, end) of one loop, as far as the guards so far have narrowed them.
class Iterations {
 public:
  explicit Iterations(const Var& var) : var_(var), end_(var.extent()) {}

  /// `body` without the guards that the bounds now take care of. `earlier` are the conditions of
  /// the branches that `body` is the alternative to.
  Stmt take_guards(const Stmt& body, std::vector<Expr> earlier = {}) {
    const auto* branch = body.as<If>();
    if (branch == nullptr) return body;
    if (!branch->otherwise.is_empty()) {
      earlier.push_back(branch->condition);
      return make_if(branch->condition, branch->then, take_guards(branch->otherwise, earlier));
    }
    Expr rest = true;
    for (const Expr& test : conjuncts_of(branch->condition)) {
      const auto* guard = test.as<NonNegative>();
      const auto implies_it = [&](const Expr& other) {
        return prove_non_negative(guard->index, implied_facts(other, true));
      };
      if (guard == nullptr || !std::ranges::all_of(earlier, implies_it) || !narrow(guard->index))
        rest = rest && test;
    }
    return rest.is(1) ? take_guards(branch->then, earlier) : make_if(rest, branch->then);
  }

  [[nodiscard]] bool follows_data() const { return (end_ - begin_).has_loads(); }

  [[nodiscard]] Stmt loop_around(const Stmt& body) const {
    if (begin_ == 0 && end_ == var_.extent()) return make_for(var_, LoopKind::Serial, body);
    const Var var(var_.name(), end_ - begin_);
    return make_for(var, LoopKind::Serial, substitute(body, {{var_, begin_ + var}}));
  }

 private:
  /// Returns false if `guard` is no bound of the loop.
  bool narrow(const Index& guard) {
    const int64_t slope = guard.coefficient(var_);
    const Index rest = guard - (Index(var_) * slope);
    if (slope == 0 || uses(rest, var_)) return false;
    if (slope < 0) end_ = min(end_, floor_div(rest, -slope) + 1);
    if (slope > 0) begin_ = max(begin_, ceil_div(-rest, slope));
    return true;
  }

  Var var_;
  Index begin_;
  Index end_;
};

}  // namespace

Stmt bound_loops(const Stmt& stmt) {
  if (!is_loop(stmt, LoopKind::Serial)) return map_children(stmt, bound_loops);
  Iterations iterations(stmt.as<For>()->var);
  const Stmt body = iterations.take_guards(stmt.as<For>()->body);
  return iterations.loop_around(bound_loops(body));
}

Stmt bound_ragged_loops(const Stmt& stmt) {
  if (!is_loop(stmt, LoopKind::Serial)) return map_children(stmt, bound_ragged_loops);
  Iterations iterations(stmt.as<For>()->var);
  const Stmt body = iterations.take_guards(stmt.as<For>()->body);
  return iterations.follows_data() ? iterations.loop_around(bound_ragged_loops(body))
                                   : map_children(stmt, bound_ragged_loops);
}

}  // namespace tilewright
