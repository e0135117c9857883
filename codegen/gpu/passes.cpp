#include "codegen/gpu/passes.h"

#include <array>
#include "codegen/gpu/outline_launches.h"
#include "codegen/gpu/place_barriers.h"
#include "codegen/gpu/place_memory.h"
#include "codegen/gpu/sink_guards.h"
#include "codegen/gpu/split_lanes.h"
#include "codegen/loops/bound_loops.h"
#include "codegen/loops/flatten_buffers.h"
#include "codegen/loops/unroll_loops.h"
#include "codegen/math/expand_math.h"
#include "codegen/math/widen_halves.h"
#include "schedules/shared_memory.h"

namespace tilewright::gpu {

Function refine_loops(Function function, const LoopObserver& after_pass) {
  const auto passes = std::to_array<LoopPass>({
      {"outline_launches", on_body<outline_launches>},
      {"sink_guards", on_body<sink_guards>},
      {"place_shared_memory", on_body<place_shared_memory>},
      {"place_barriers", on_body<place_barriers>},
      {"bound_loops", on_body<bound_loops>},
  });
  return run_passes(passes, std::move(function), after_pass);
}

Function run_loop_passes(Function function, const LoopObserver& after_pass) {
  const auto passes = std::to_array<LoopPass>({
      {"flatten_buffers", flatten_buffers},
      {"split_lanes", on_body<split_lanes>},
      {"unroll_loops", on_body<unroll_loops>},
      {"widen_halves", [](Function f) { return widen_halves(std::move(f), {true, true}); }},
      {"expand_math", on_body<expand_math>},
      {"place_memory", place_memory},
  });
  return run_passes(passes, std::move(function), after_pass);
}

}  // namespace tilewright::gpu
