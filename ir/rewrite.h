// Walking and rebuilding expressions. Each shared node is visited once, and stays shared.
#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/expr.h"

namespace tilewright {

/// Rebuilds from the leaves up, through the simplifying constructors. It also enters the values
/// that data-dependent indices hold. Reuse one object to keep sharing between several roots.
class Rewriter {
 public:
  /// Returns the replacement for a variable, if it has one.
  using VarRule = std::function<std::optional<Index>(const Var&)>;
  /// Gets each node after its operands were rewritten. Its result is not rewritten again.
  using ExprRule = std::function<Expr(const Expr&)>;

  explicit Rewriter(ExprRule on_expr, VarRule on_var = nullptr)
      : on_expr_(std::move(on_expr)), on_var_(std::move(on_var)) {}

  Expr operator()(const Expr& expr);
  Index operator()(const Index& index);
  std::vector<Index> operator()(const std::vector<Index>& indices);

 private:
  Expr rebuild(const Expr& expr);
  std::optional<Index> rewrite_atom(const Atom& atom);

  ExprRule on_expr_;
  VarRule on_var_;
  std::unordered_map<Expr, Expr> done_;
};

using Substitution = std::unordered_map<Var, Index>;

/// Pairs each of `vars` with the value at the same position.
Substitution bind_vars(const std::vector<Var>& vars, const std::vector<Index>& values);
/// A rewriter that replaces variables. It keeps a reference to `values`.
Rewriter substituter(const Substitution& values);
Expr substitute(const Expr& expr, const Substitution& values);
Index substitute(const Index& index, const Substitution& values);

/// Replaces each load for which `rule` returns something.
Expr replace_loads(const Expr& expr, const std::function<std::optional<Expr>(const Load&)>& rule);

/// Calls `visit` on each distinct node, operands first.
void for_each_expr(const Expr& expr, const std::function<void(const Expr&)>& visit);
/// Calls `visit` on the outermost data-dependent values of an index.
void for_each_loaded(const Index& index, const std::function<void(const Expr&)>& visit);

/// The distinct loads, in order of evaluation.
std::vector<Load> loads_in(const Expr& expr);

/// Those that are made whatever the selects decide, apart from the loads inside indices.
std::vector<Load> certain_loads_in(const Expr& expr);

/// Axes and sizes, in the order in which they were made.
std::vector<Var> vars_in(const Index& index);
std::vector<Var> vars_in(const Expr& expr);

bool uses(const Index& index, const Var& var);
bool uses(const Load& read, const Var& var);

std::vector<Index> as_indices(const std::vector<Var>& vars);

}  // namespace tilewright
