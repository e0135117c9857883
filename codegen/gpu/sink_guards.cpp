#include "codegen/gpu/sink_guards.h"

#include "ir/error.h"
#include "schedules/shared_memory.h"

namespace tilewright::gpu {
namespace {

/// `guard` holds for the threads that have work. An inner loop over the threads has its own.
Stmt sink(const Stmt& stmt, const Expr& guard, const Var& thread) {
  if (!needs_all_threads(stmt)) return make_if(guard, stmt);
  const auto* branch = stmt.as<If>();
  if (branch != nullptr && contains(vars_in(branch->condition), thread)) {
    ensure(branch->otherwise.is_empty(), "a guard has one side");
    return sink(branch->then, guard && branch->condition, thread);
  }
  const Expr inner = is_loop(stmt, LoopKind::Threads) ? Expr(true) : guard;
  return map_children(stmt, [&](const Stmt& child) { return sink(child, inner, thread); });
}

}  // namespace

Stmt sink_guards(const Stmt& stmt) {
  const auto* launch = stmt.as<Launch>();
  return launch != nullptr ? sink(stmt, true, *launch->thread) : map_children(stmt, sink_guards);
}

}  // namespace tilewright::gpu
