#include "codegen/team.h"

#include "ir/error.h"
#include "runtime/team.h"

namespace tilewright {

Team::Team(int threads, int64_t thread_scratch_bytes)
    : scratch_(DType::U8, {threads, round_up(thread_scratch_bytes, 64)}),
      team_{.launch = tw_launch,
            .failed_check = 0,
            .threads = threads,
            .thread_scratch = reinterpret_cast<char*>(scratch_.data()),
            .thread_scratch_stride = scratch_.dims()[1]} {
  ensure(threads >= 1 && threads <= TW_MAX_THREADS, "a thread count that the runtime allows");
}

}  // namespace tilewright
