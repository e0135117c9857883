#include "codegen/gpu/outline_launches.h"

#include "schedules/check_bindings.h"
#include "schedules/shared_memory.h"

namespace tilewright::gpu {
namespace {

bool is_bound(const Stmt& stmt) {
  return is_loop(stmt, LoopKind::Blocks) || is_loop(stmt, LoopKind::Threads);
}

/// A shuffle needs whole warps.
int64_t threads_for(const Stmt& body) {
  int64_t threads = 1;
  for_each_stmt(body, [&](const Stmt& part) {
    if (is_loop(part, LoopKind::Threads))
      threads = std::max(threads, part.as<For>()->var.extent().value());
  });
  return threads == 1 ? 1 : round_up(threads, kWarpThreads);
}

Stmt on_threads(const Stmt& stmt, const Var& thread, bool is_inside) {
  const auto first_threads = [&](const Index& count, const Stmt& body) {
    return make_for(thread, LoopKind::Threads, make_if(Index(thread) < count, body));
  };
  if (!needs_all_threads(stmt)) return is_inside ? stmt : first_threads(1, stmt);
  if (!is_loop(stmt, LoopKind::Threads)) {
    return map_children(stmt,
                        [&](const Stmt& child) { return on_threads(child, thread, is_inside); });
  }
  const For& loop = *stmt.as<For>();
  return first_threads(loop.var.extent(),
                       substitute(on_threads(loop.body, thread, true), {{loop.var, thread}}));
}

/// `guards` are those around `stmt` that read tensors. The host cannot, so each launch tests them.
Stmt outline(const Stmt& stmt, std::vector<Expr> guards) {
  if (stmt.is_empty() || (!is_bound(stmt) && any_stmt(stmt, is_bound))) {
    const auto* branch = stmt.as<If>();
    if (branch == nullptr || !branch->otherwise.is_empty() || loads_in(branch->condition).empty())
      return map_children(stmt, [&](const Stmt& child) { return outline(child, guards); });
    guards.push_back(branch->condition);
    return outline(branch->then, std::move(guards));
  }
  const bool has_blocks = is_loop(stmt, LoopKind::Blocks);
  Stmt body = has_blocks ? stmt.as<For>()->body : stmt;
  for (size_t i = guards.size(); i-- > 0;) body = make_if(guards[i], body);
  const Var thread("thread", threads_for(body));
  return make_launch({.var = has_blocks ? stmt.as<For>()->var : Var("block", 1),
                      .body = on_threads(body, thread, false),
                      .thread = thread});
}

}  // namespace

Stmt outline_launches(const Stmt& stmt) { return outline(stmt, {}); }

}  // namespace tilewright::gpu
