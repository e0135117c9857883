#include "codegen/loops/unroll_loops.h"

namespace tilewright {

Stmt unroll_loops(const Stmt& stmt) {
  const auto* loop = stmt.as<For>();
  if (loop == nullptr || loop->kind != LoopKind::Unrolled) return map_children(stmt, unroll_loops);
  std::vector<Stmt> copies(loop->var.extent().value());
  for (size_t i = 0; i < copies.size(); ++i) {
    copies[i] = unroll_loops(substitute(loop->body, {{loop->var, i}}));
  }
  return make_block(copies);
}

}  // namespace tilewright
