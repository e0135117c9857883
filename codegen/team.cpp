#include "codegen/team.h"

#include "ir/error.h"
#include "runtime/team.h"

namespace tilewright {

Team::Team(int threads, int64_t thread_scratch_bytes)
    : scratch_(DType::U8, {threads, round_up(thread_scratch_bytes, 64)}),
      team_(new tw_team{.threads = threads,
                        .thread_scratch = reinterpret_cast<char*>(scratch_.data()),
                        .thread_scratch_stride = scratch_.dims()[1]},
            [](tw_team* team) {
              tw_stop_team(team);
              delete team;
            }) {
  ensure(threads >= 1 && threads <= TW_MAX_THREADS, "a thread count that the runtime allows");
  if (tw_start_team(team_.get(), /*adapts=*/0) != 0) throw std::bad_alloc();
}

void Team::run(const std::function<void(tw_team&)>& kernels) const {
  tw_enter_team(team_.get());
  kernels(*team_);
  tw_leave_team(team_.get());
}

}  // namespace tilewright
