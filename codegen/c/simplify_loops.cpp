#include "codegen/c/simplify_loops.h"

namespace tilewright::c {
namespace {

/// How many iterations of `loop` can pass the guard around its body.
int64_t live_iterations(const For& loop) {
  int64_t count = loop.var.extent().value();
  const auto* guard = loop.body.as<If>();
  if (guard == nullptr || !guard->otherwise.is_empty()) return count;
  for (const Index& fact : implied_facts(guard->condition, true)) {
    const int64_t scale = fact.coefficient(loop.var);
    if (scale >= 0 || fact.terms().size() > 1) continue;
    count = std::min(count, floor_div(fact.offset(), -scale) + 1);
  }
  return count;
}

}  // namespace

Stmt simplify_loops(const Stmt& stmt) {
  if (stmt.as<Prefetch>() != nullptr) return {};
  const auto* loop = stmt.as<For>();
  if (loop != nullptr && is_tile_loop(loop->kind)) {
    if (const int64_t count = live_iterations(*loop); count != loop->var.extent()) {
      if (count <= 0) return {};
      const Var shorter(loop->var.name(), count);
      const Stmt body = substitute(loop->body, {{loop->var, shorter}});
      return make_for(shorter, loop->kind, simplify_loops(body));
    }
  }
  return map_children(stmt, simplify_loops);
}

}  // namespace tilewright::c
