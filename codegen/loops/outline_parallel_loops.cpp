#include "codegen/loops/outline_parallel_loops.h"

#include "codegen/loops/useful_threads.h"

namespace tilewright {

Stmt outline_parallel_loops(const Stmt& stmt) {
  const auto* loop = stmt.as<For>();
  if (loop == nullptr || loop->kind != LoopKind::Parallel) {
    return map_children(stmt, outline_parallel_loops);
  }
  return make_launch({loop->var, loop->body, free_buffers(stmt), free_vars(stmt), std::nullopt,
                      useful_threads(*loop)});
}

}  // namespace tilewright
