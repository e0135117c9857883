#include "codegen/passes.h"

#include <array>

#include "codegen/loops/bound_loops.h"
#include "codegen/loops/flatten_buffers.h"
#include "codegen/loops/group_stores.h"
#include "codegen/loops/hoist_checks.h"
#include "codegen/loops/join_copies.h"
#include "codegen/loops/outline_parallel_loops.h"
#include "codegen/loops/partition_loops.h"
#include "codegen/loops/place_allocations.h"
#include "codegen/loops/split_borders.h"
#include "codegen/loops/transpose_tiles.h"
#include "codegen/loops/unroll_loops.h"
#include "codegen/math/expand_math.h"
#include "codegen/math/expand_rounding.h"
#include "codegen/math/widen_halves.h"

namespace tilewright {

Function refine_loops(Function function, const LoopObserver& after_pass) {
  const auto passes = std::to_array<LoopPass>({
      {"bound_ragged_loops", on_body<bound_ragged_loops>},
      {"hoist_checks", on_body<hoist_checks>},
      {"split_borders", on_body<split_borders>},
      {"partition_loops", on_body<partition_loops>},
      {"bound_loops", on_body<bound_loops>},
  });
  return run_passes(passes, std::move(function), after_pass);
}

Function run_loop_passes(Function function, const Target& target, const LoopObserver& after_pass) {
  const HalfConversions native{target.converts(DType::F16), target.converts(DType::BF16)};
  const auto passes = std::to_array<LoopPass>({
      {"flatten_buffers", flatten_buffers},
      {"join_copies", on_body<join_copies>},
      {"transpose_tiles", on_body<transpose_tiles>},
      {"expand_rounding", on_body<expand_rounding>},
      {"unroll_loops", on_body<unroll_loops>},
      {"widen_halves", [&](Function f) { return widen_halves(std::move(f), native); }},
      {"expand_math", on_body<expand_math>},
      {"group_stores", on_body<group_stores>},
      {"place_allocations", place_allocations},
      {"outline_parallel_loops", on_body<outline_parallel_loops>},
  });
  return run_passes(passes, std::move(function), after_pass);
}

}  // namespace tilewright
