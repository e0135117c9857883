#include "codegen/loops/partition_loops.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_set>

namespace tilewright {
namespace {

/// Past this many undecided values of a key, they share one copy, which tests at run time.
constexpr int64_t kMostSingleValues = 2;
/// Copies are made until the code has about this many operations, or has grown by kMostGrowth.
constexpr int64_t kSizeBudget = 60000;
constexpr int64_t kMostGrowth = 64;

/// scale * key + rest >= 0
struct Test {
  Index key;
  int64_t scale;
  Index rest;
};

/// A test of sizes alone is not worth a copy of more than an innermost loop.
bool is_uniform(const Test& test) { return test.rest.is_constant() && !test.key.has_axes(); }

/// Whether `branch` picks a variant for the whole call.
bool is_on_sizes(const If& branch) {
  return !branch.otherwise.is_empty() &&
         std::ranges::all_of(vars_in(branch.condition), &Var::is_size);
}

/// Of the code that one call can run.
int64_t unrolled_size(const Stmt& stmt) {
  if (const auto* branch = stmt.as<If>(); branch != nullptr && is_on_sizes(*branch))
    return std::max(unrolled_size(branch->then), unrolled_size(branch->otherwise));
  int64_t size = 0;
  for (const Expr& expr : exprs_of(stmt)) for_each_expr(expr, [&](const Expr&) { ++size; });
  map_children(stmt, [&](const Stmt& child) {
    size += unrolled_size(child);
    return child;
  });
  const auto* loop = stmt.as<For>();
  const bool is_copied = loop != nullptr && loop->kind == LoopKind::Unrolled;
  return is_copied ? size * loop->var.extent().value() : size;
}

/// Cuts `key`'s values into ranges, so that in each the tests come out as alike as they can.
std::vector<Interval> cases_of(const Index& key, const std::vector<Test>& tests) {
  std::set<int64_t> starts;
  for (const Test& test : tests) {
    if (test.key != key) continue;
    // The opposite test changes at the same places.
    const Interval rest = (test.scale > 0 ? test.rest : -1 - test.rest).bounds();
    const int64_t sometimes = ceil_div(-rest.high, std::abs(test.scale));
    const int64_t always = ceil_div(-rest.low, std::abs(test.scale));
    starts.insert({sometimes, always});
    if (always - sometimes > kMostSingleValues) continue;
    for (int64_t value = sometimes; value < always; ++value) starts.insert(value);
  }
  std::vector<Interval> cases{key.bounds()};
  for (const int64_t start : starts) {
    if (start <= cases.back().low || start > cases.back().high) continue;
    cases.push_back({start, std::exchange(cases.back().high, start - 1)});
  }
  return cases;
}

class Versioner {
 public:
  explicit Versioner(const Stmt& stmt) {
    for_each_stmt(stmt, [&](const Stmt& part) {
      const auto* loop = part.as<For>();
      if (loop != nullptr && is_tile_loop(loop->kind)) tile_vars_.insert(loop->var);
    });
  }

  /// `stmt` may become up to `growth` times as large.
  Stmt visit(const Stmt& stmt, int64_t growth) {
    if (growth < 2 || stmt.is_empty()) return stmt;
    const auto* loop = stmt.as<For>();
    const std::vector<Test> tests = tests_in(stmt);
    const bool has_inner_loops =
        any_stmt(loop != nullptr ? loop->body : stmt, [](const Stmt& part) {
          return part.as<For>() != nullptr && !is_tile_loop(part.as<For>()->kind);
        });
    for (const Test& test : tests) {
      if (!is_known_here(test.key) || (is_uniform(test) && has_inner_loops) ||
          !belongs_at(stmt, test.key))
        continue;
      const std::vector<Interval> cases = cases_of(test.key, tests);
      if (std::ssize(cases) <= growth) return branch(stmt, test.key, cases, growth);
    }
    if (loop == nullptr) return visit_children(stmt, growth);
    if (loop->kind == LoopKind::Vectorized) return stmt;
    if (auto pieces = cut_loop(*loop, tests, growth)) return *pieces;
    bound_.push_back(loop->var);
    Stmt result = visit_children(stmt, growth);
    bound_.pop_back();
    return result;
  }

 private:
  Stmt visit_children(const Stmt& stmt, int64_t growth) {
    return map_children(stmt, [&](const Stmt& child) { return visit(child, growth); });
  }

  [[nodiscard]] std::optional<Test> as_test(const Expr& expr) const {
    const auto* condition = expr.as<NonNegative>();
    if (condition == nullptr || condition->index.has_loads()) return std::nullopt;
    std::vector<Term> key;
    int64_t scale = 0;
    for (const Term& term : condition->index.terms()) {
      const std::vector<Var> vars = vars_in(Index(term.atom));
      const auto in_tile =
          std::ranges::count_if(vars, [&](const Var& var) { return tile_vars_.contains(var); });
      if (in_tile == std::ssize(vars)) continue;
      if (in_tile > 0) return std::nullopt;
      key.push_back(term);
      scale = std::gcd(scale, term.coefficient);
    }
    if (key.empty()) return std::nullopt;
    if (key.back().coefficient < 0) scale = -scale;
    for (Term& term : key) term.coefficient /= scale;
    Test test{Index::sum(std::move(key)), scale};
    test.rest = condition->index - test.key * scale;
    return test.rest.bounds().is_bounded() ? std::optional(test) : std::nullopt;
  }

  void add_tests(const Expr& expr, bool only_in_tiles, std::vector<Test>& tests) const {
    for_each_expr(expr, [&](const Expr& part) {
      const std::optional<Test> test = as_test(part);
      if (test && !(only_in_tiles && test->rest.is_constant())) tests.push_back(*test);
    });
  }

  /// An If that no tile variable affects is as far out as it can be, and is left alone.
  [[nodiscard]] std::vector<Test> tests_in(const Stmt& stmt) const {
    std::vector<Test> tests;
    for_each_stmt(stmt, [&](const Stmt& part) {
      for (const Expr& expr : exprs_of(part)) add_tests(expr, part.as<If>() != nullptr, tests);
    });
    return tests;
  }

  [[nodiscard]] bool is_known_here(const Index& key) const {
    const auto is_bound = [&](const Var& var) { return var.is_size() || contains(bound_, var); };
    return !contains(settled_, key) && std::ranges::all_of(vars_in(key), is_bound);
  }

  /// Whether `stmt` is the smallest statement outside any loop that holds all the tests of `key`.
  [[nodiscard]] bool belongs_at(const Stmt& stmt, const Index& key) const {
    const auto has_key = [&](const Stmt& part) {
      return std::ranges::any_of(tests_in(part), [&](const Test& test) { return test.key == key; });
    };
    if (const auto* block = stmt.as<Block>()) {
      return std::ranges::count_if(block->statements, has_key) > 1;
    }
    return stmt.as<Allocate>() == nullptr;
  }

  /// `stmt` as it is while `key` lies in `range`.
  [[nodiscard]] Stmt specialize(const Stmt& stmt, const Index& key, Interval range) const {
    Rewriter rewriter([&](const Expr& part) -> Expr {
      const std::optional<Test> test = as_test(part);
      if (!test || test->key != key) return part;
      if (range.is_point()) return non_negative(test->rest + Index(range.low) * test->scale);
      const Interval values = range * Interval{test->scale, test->scale} + test->rest.bounds();
      if (values.low >= 0) return true;
      return values.high < 0 ? Expr(false) : part;
    });
    return rewrite(stmt, rewriter);
  }

  Stmt branch(const Stmt& stmt, const Index& key, const std::vector<Interval>& cases,
              int64_t growth) {
    settled_.push_back(key);
    Stmt chain;
    for (size_t i = cases.size(); i-- > 0;) {
      const Stmt version = visit(specialize(stmt, key, cases[i]), growth / std::ssize(cases));
      chain = i + 1 == cases.size() ? version : make_if(key <= cases[i].high, version, chain);
    }
    settled_.pop_back();
    return chain;
  }

  /// Where the key is a serial loop's own variable, the cases follow each other and need no branch.
  std::optional<Stmt> cut_loop(const For& loop, std::vector<Test> tests, int64_t growth) {
    if (loop.kind != LoopKind::Serial || !loop.var.extent().is_constant()) return std::nullopt;
    if (const auto* guard = loop.body.as<If>()) add_tests(guard->condition, false, tests);
    const std::vector<Interval> cases = cases_of(loop.var, tests);
    if (cases.size() < 2 || std::ssize(cases) > growth) return std::nullopt;
    return make_block(map_each(cases, [&](const Interval& range) {
      const Var var(loop.var.name(), range.high - range.low + 1);
      const Stmt body = substitute(loop.body, {{loop.var, Index(var) + range.low}});
      return visit(make_for(var, loop.kind, body), growth / std::ssize(cases));
    }));
  }

  std::unordered_set<Var> tile_vars_;
  std::vector<Var> bound_;
  std::vector<Index> settled_;
};

}  // namespace

Stmt partition_loops(const Stmt& stmt) {
  const int64_t growth = std::min(kSizeBudget / (unrolled_size(stmt) + 1), kMostGrowth);
  return Versioner(stmt).visit(stmt, growth);
}

}  // namespace tilewright
