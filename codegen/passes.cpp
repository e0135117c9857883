#include "codegen/passes.h"

#include "codegen/loops/flatten_buffers.h"
#include "codegen/loops/outline_parallel_loops.h"
#include "codegen/loops/place_allocations.h"
#include "codegen/loops/transpose_tiles.h"
#include "codegen/loops/unroll_loops.h"
#include "codegen/loops/version_loops.h"
#include "codegen/math/expand_math.h"
#include "codegen/math/widen_halves.h"

namespace tilewright {
namespace {

Stmt rewrite_nodes(const Stmt& stmt, const Rewriter::ExprRule& rule) {
  Rewriter rewriter(rule);
  return rewrite(stmt, rewriter);
}

}  // namespace

Function refine_loops(Function function) {
  function.body = version_loops(function.body);
  return function;
}

Function run_loop_passes(Function function) {
  function = flatten_buffers(std::move(function));
  function.body = transpose_tiles(function.body);
  function.body = unroll_loops(function.body);
  function.body = rewrite_nodes(function.body, widen_halves);
  function.body = rewrite_nodes(function.body, expand_math);
  function = place_allocations(std::move(function));
  function.body = outline_parallel_loops(function.body);
  return function;
}

}  // namespace tilewright
