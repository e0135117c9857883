/* Each thread starts on a contiguous range of its own, so that it finds in its cache what it wrote
   in the previous kernel. When that is done it helps with the others' ranges. A slow core then
   delays little, and nothing is left undone if OpenMP grants fewer threads than were asked for. */
#include "team.h"

#include "quota.h"
#include "system.h"

typedef struct tw_range {
  int64_t next;
  int64_t end;
  int64_t least_share;
  char padding[104]; /* Cores fetch cache lines in pairs. */
} tw_range;

typedef struct tw_loop {
  const tw_team* team;
  tw_task* task;
  void* closure;
  tw_range* ranges;
  int range_count;
} tw_loop;

/* Claims a quarter of what is left each time: few atomic operations, and small pieces at the end,
   where balance is decided. */
static void tw_finish_range(const tw_loop* loop, tw_range* range, char* scratch) {
  for (;;) {
    const int64_t left = range->end - __atomic_load_n(&range->next, __ATOMIC_RELAXED);
    if (left <= 0) return;
    const int64_t share = left / 4 > range->least_share ? left / 4 : range->least_share;
    const int64_t begin = __atomic_fetch_add(&range->next, share, __ATOMIC_RELAXED);
    if (begin >= range->end) return;
    const int64_t end = share < range->end - begin ? begin + share : range->end;
    loop->task(loop->closure, begin, end, scratch);
  }
}

static void tw_work(void* data) {
  const tw_loop* loop = data;
  const int thread = omp_get_thread_num();
  char* scratch = loop->team->thread_scratch + thread * loop->team->thread_scratch_stride;
  for (int i = 0; i < loop->range_count; ++i) {
    tw_finish_range(loop, &loop->ranges[(thread + i) % loop->range_count], scratch);
  }
}

/* Always the whole team: libgomp ends the threads that a smaller region leaves out. Its idle
   threads sleep after some milliseconds. LLVM's are told to do so too, unless the program has said
   otherwise. */
static void tw_run_on_team(const tw_team* team, void (*body)(void*), void* data) {
  enum { DEFAULT_SPIN_MS = 200, SPIN_MS = 2 };
  const int spins_long = kmp_get_blocktime && kmp_get_blocktime() == DEFAULT_SPIN_MS;
  if (spins_long) kmp_set_blocktime(SPIN_MS);
  GOMP_parallel(body, data, (unsigned)team->threads, 0);
  if (spins_long) kmp_set_blocktime(DEFAULT_SPIN_MS);
}

void tw_launch(tw_team* team, tw_task* task, void* closure, int64_t count) {
  if (count <= 0) return;
  if (count == 1 || team->threads == 1) {
    task(closure, 0, count, team->thread_scratch);
    return;
  }
  const int range_count = count < team->threads ? (int)count : team->threads;
  tw_range ranges[range_count];
  int64_t begin = 0;
  for (int i = 0; i < range_count; ++i) {
    const int64_t length = count / range_count + (i < count % range_count);
    ranges[i].next = begin;
    ranges[i].end = begin + length;
    ranges[i].least_share = length / 32 + 1;
    begin += length;
  }
  tw_loop loop = {team, task, closure, ranges, range_count};
  tw_run_on_team(team, tw_work, &loop);
}

static void tw_do_nothing(void* data) { (void)data; }

void tw_start_threads(const tw_team* team) {
  if (team->threads == 1) return;
  /* The threads outlive a dlclose of this library, which must not take their code with it. */
  if (dlopen) dlopen("libgomp.so.1", TW_RTLD_LAZY | TW_RTLD_NOLOAD | TW_RTLD_NODELETE);
  tw_run_on_team(team, tw_do_nothing, NULL);
}

int tw_available_cores(void) {
  const int cores = omp_get_num_procs();
  return tw_cores_in_quota("/proc/self/cgroup", "/sys/fs/cgroup",
                           cores < TW_MAX_THREADS ? cores : TW_MAX_THREADS);
}
