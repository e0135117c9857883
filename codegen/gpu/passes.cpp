#include "codegen/gpu/passes.h"

#include "codegen/gpu/outline_launches.h"
#include "codegen/gpu/place_barriers.h"
#include "codegen/gpu/place_memory.h"
#include "codegen/gpu/sink_guards.h"
#include "codegen/gpu/split_lanes.h"
#include "codegen/loops/flatten_buffers.h"
#include "codegen/loops/unroll_loops.h"
#include "codegen/math/expand_math.h"
#include "codegen/math/widen_halves.h"

namespace tilewright::gpu {

Function refine_loops(Function function) {
  function.body = outline_launches(function.body);
  function.body = sink_guards(function.body);
  function.body = place_barriers(function.body);
  return function;
}

Function run_loop_passes(Function function) {
  function = flatten_buffers(std::move(function));
  function.body = unroll_loops(split_lanes(function.body));
  for (const Rewriter::ExprRule rule : {widen_halves_by_casts, expand_math}) {
    Rewriter rewriter(rule);
    function.body = rewrite(function.body, rewriter);
  }
  return place_memory(std::move(function));
}

}  // namespace tilewright::gpu
