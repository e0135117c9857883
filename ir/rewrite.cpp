#include "ir/rewrite.h"

#include <algorithm>
#include <unordered_set>

#include "ir/error.h"

namespace tilewright {
namespace {

/// Calls `visit` on the variables and loaded values in `atom`, without entering the latter.
void for_each_leaf(const Atom& atom, const std::function<void(const Atom&)>& visit) {
  match(
      atom->kind, [&](const atoms::Variable&) { visit(atom); },
      [&](const atoms::Loaded&) { visit(atom); },
      [&](const atoms::Product& product) {
        for (const Atom& factor : product.factors) for_each_leaf(factor, visit);
      },
      [&](const atoms::Binary& binary) {
        for (const Term& term : binary.a.terms()) for_each_leaf(term.atom, visit);
        for (const Term& term : binary.b.terms()) for_each_leaf(term.atom, visit);
      });
}

std::span<const Index> indices_of(const Expr& expr) {
  if (const auto* read = expr.as<Load>()) return read->indices;
  if (const auto* value = expr.as<IndexValue>()) return {&value->index, 1};
  if (const auto* test = expr.as<NonNegative>()) return {&test->index, 1};
  return {};
}

void walk(const Expr& expr, std::unordered_set<Expr>& seen,
          const std::function<void(const Expr&)>& visit) {
  if (!seen.insert(expr).second) return;
  const auto enter = [&](const Expr& part) { walk(part, seen, visit); };
  for (const Index& index : indices_of(expr)) {
    if (index.has_loads()) for_each_loaded(index, enter);
  }
  if (const auto* operation = expr.as<Operation>()) {
    std::ranges::for_each(operation->operands, enter);
  } else if (const auto* check = expr.as<Require>()) {
    enter(check->condition);
    enter(check->value);
  }
  visit(expr);
}

/// Adds the variables of `index` that stand outside its loaded values.
void add_plain_vars(const Index& index, std::vector<Var>& vars) {
  for (const Term& term : index.terms()) {
    for_each_leaf(term.atom, [&](const Atom& leaf) {
      if (const auto var = Var::from(leaf)) add_once(vars, *var);
    });
  }
}

/// A substitution can turn a loaded value into an ordinary index, or drop its check.
Index reload(const Expr& value, const std::optional<Index>& extent) {
  Index index = to_index(value);
  if (!extent || !index.has_loads()) return index;
  return Index(make_atom(atoms::Loaded{value.node(), extent}));
}

void add_certain_loads(const Expr& value, std::unordered_set<Expr>& seen,
                       std::vector<Load>& loads) {
  if (!seen.insert(value).second) return;
  if (const auto* read = value.as<Load>()) loads.push_back(*read);
  const auto* operation = value.as<Operation>();
  if (operation == nullptr) return;
  const size_t certain = operation->op == Op::Select ? 1 : operation->operands.size();
  for (size_t i = 0; i < certain; ++i) add_certain_loads(operation->operands[i], seen, loads);
}

}  // namespace

Expr Rewriter::operator()(const Expr& expr) {
  if (const auto found = done_.find(expr); found != done_.end()) return found->second;
  Expr result = rebuild(expr);
  if (on_expr_) result = on_expr_(result);
  done_.emplace(expr, result);
  return result;
}

Expr Rewriter::rebuild(const Expr& expr) {
  const auto on_operands = [&](const std::vector<Expr>& before) {
    std::vector<Expr> after = map_each(before, [&](const Expr& part) { return (*this)(part); });
    const bool is_same = std::ranges::equal(before, after, {}, &Expr::node, &Expr::node);
    return is_same ? expr : with_operands(expr, std::move(after));
  };
  // Loaded values are compared by address: a rule may change one in a way that `==` ignores.
  const auto is_unchanged = [](const Index& before, const Index& after) {
    return before.terms().data() == after.terms().data() && before.offset() == after.offset();
  };
  return match(
      expr.node()->kind, [&](const Literal&) { return expr; },
      [&](const IndexValue& value) {
        const Index index = (*this)(value.index);
        return is_unchanged(value.index, index) ? expr : Expr(index);
      },
      [&](const NonNegative& test) {
        const Index index = (*this)(test.index);
        return is_unchanged(test.index, index) ? expr : non_negative(index);
      },
      [&](const Load& read) {
        std::vector<Index> indices = (*this)(read.indices);
        const bool is_same = std::ranges::equal(read.indices, indices, is_unchanged);
        return is_same ? expr : load(read.buffer, std::move(indices));
      },
      [&](const Operation& operation) { return on_operands(operation.operands); },
      [&](const Require& check) { return on_operands({check.condition, check.value}); });
}

Index Rewriter::operator()(const Index& index) {
  if (!on_var_ && !index.has_loads()) return index;
  std::vector<Term> terms;
  int64_t offset = index.offset();
  bool has_changed = false;
  for (const Term& term : index.terms()) {
    const std::optional<Index> replacement = rewrite_atom(term.atom);
    if (!replacement) {
      terms.push_back(term);
      continue;
    }
    has_changed = true;
    offset = checked_add(offset, checked_mul(term.coefficient, replacement->offset()));
    for (const Term& part : replacement->terms()) {
      terms.push_back({checked_mul(term.coefficient, part.coefficient), part.atom});
    }
  }
  return has_changed ? Index::sum(std::move(terms), offset) : index;
}

std::vector<Index> Rewriter::operator()(const std::vector<Index>& indices) {
  return map_each(indices, [&](const Index& index) { return (*this)(index); });
}

std::optional<Index> Rewriter::rewrite_atom(const Atom& atom) {
  using Result = std::optional<Index>;
  return match(
      atom->kind,
      [&](const atoms::Variable&) -> Result {
        const std::optional<Var> var = Var::from(atom);
        return on_var_ && var ? on_var_(*var) : std::nullopt;
      },
      [&](const atoms::Product& product) -> Result {
        Index result = 1;
        bool has_changed = false;
        for (const Atom& factor : product.factors) {
          const Result replacement = rewrite_atom(factor);
          has_changed |= replacement.has_value();
          result *= replacement.value_or(Index(factor));
        }
        return has_changed ? Result(result) : std::nullopt;
      },
      [&](const atoms::Binary& binary) -> Result {
        const Index a = (*this)(binary.a);
        const Index b = (*this)(binary.b);
        if (!atom->has_loads && a == binary.a && b == binary.b) return std::nullopt;
        return apply_function(binary.function, a, b);
      },
      [&](const atoms::Loaded& loaded) -> Result {
        const Expr value = (*this)(Expr(loaded.value));
        const Result extent = loaded.extent ? Result((*this)(*loaded.extent)) : std::nullopt;
        if (value.node() == loaded.value && extent == loaded.extent) return std::nullopt;
        return reload(value, extent);
      });
}

Substitution bind_vars(const std::vector<Var>& vars, const std::vector<Index>& values) {
  ensure(vars.size() == values.size(), "one value per variable");
  Substitution bindings;
  for (size_t i = 0; i < vars.size(); ++i) bindings.emplace(vars[i], values[i]);
  return bindings;
}

Rewriter substituter(const Substitution& values) {
  return Rewriter(nullptr, [&values](const Var& var) {
    const auto found = values.find(var);
    return found != values.end() ? std::optional(found->second) : std::nullopt;
  });
}

Expr substitute(const Expr& expr, const Substitution& values) { return substituter(values)(expr); }

Index substitute(const Index& index, const Substitution& values) {
  return substituter(values)(index);
}

Expr replace_loads(const Expr& expr, const std::function<std::optional<Expr>(const Load&)>& rule) {
  return Rewriter([&](const Expr& part) {
    const auto* read = part.as<Load>();
    return read != nullptr ? rule(*read).value_or(part) : part;
  })(expr);
}

void for_each_expr(const Expr& expr, const std::function<void(const Expr&)>& visit) {
  std::unordered_set<Expr> seen;
  walk(expr, seen, visit);
}

void for_each_loaded(const Index& index, const std::function<void(const Expr&)>& visit) {
  for (const Term& term : index.terms()) {
    for_each_leaf(term.atom, [&](const Atom& leaf) {
      if (const auto* loaded = std::get_if<atoms::Loaded>(&leaf->kind)) visit(Expr(loaded->value));
    });
  }
}

std::vector<Load> loads_in(const Expr& expr) {
  std::vector<Load> loads;
  for_each_expr(expr, [&](const Expr& part) {
    if (const auto* read = part.as<Load>()) loads.push_back(*read);
  });
  return loads;
}

std::vector<Load> certain_loads_in(const Expr& expr) {
  std::unordered_set<Expr> seen;
  std::vector<Load> loads;
  add_certain_loads(expr, seen, loads);
  return loads;
}

std::vector<Var> vars_in(const Expr& expr) {
  std::vector<Var> vars;
  for_each_expr(expr, [&](const Expr& part) {
    for (const Index& index : indices_of(part)) add_plain_vars(index, vars);
  });
  std::ranges::sort(vars, {}, &Var::id);
  return vars;
}

std::vector<Var> vars_in(const Index& index) {
  if (index.has_loads()) return vars_in(Expr(index));
  std::vector<Var> vars;
  add_plain_vars(index, vars);
  std::ranges::sort(vars, {}, &Var::id);
  return vars;
}

bool uses(const Index& index, const Var& var) {
  if (index.has_loads()) return contains(vars_in(index), var);
  bool found = false;
  for (const Term& term : index.terms()) {
    if (term.atom == var.atom()) return true;
    if (std::holds_alternative<atoms::Variable>(term.atom->kind)) continue;
    for_each_leaf(term.atom, [&](const Atom& leaf) { found |= leaf == var.atom(); });
  }
  return found;
}

bool uses(const Load& read, const Var& var) {
  return std::ranges::any_of(read.indices, [&](const Index& index) { return uses(index, var); });
}

std::vector<Index> as_indices(const std::vector<Var>& vars) { return {vars.begin(), vars.end()}; }

}  // namespace tilewright
