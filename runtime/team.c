/* Each thread starts on a contiguous range of its own, so that it finds in its cache what it wrote
   in the previous kernel. When that is done it helps with the others' ranges. A slow core then
   delays little, and nothing is left undone if a thread never comes. */
#include "team.h"

#include "pool.h"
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
  int threads; /* Each has a range. */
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

static void tw_work(void* data, int thread) {
  const tw_loop* loop = data;
  if (thread >= loop->threads) return;
  char* scratch = loop->team->thread_scratch + thread * loop->team->thread_scratch_stride;
  for (int i = 0; i < loop->threads; ++i) {
    tw_finish_range(loop, &loop->ranges[(thread + i) % loop->threads], scratch);
  }
}

static void tw_launch(tw_team* team, tw_task* task, void* closure, int64_t count,
                      int64_t useful_threads) {
  if (count <= 0) return;
  const int64_t wanted = count < useful_threads ? count : useful_threads;
  const int threads = wanted > 1 && team->pool ? tw_summon(team->pool) : 1;
  if (threads == 1) {
    task(closure, 0, count, team->thread_scratch);
    return;
  }
  const int range_count = wanted < threads ? (int)wanted : threads;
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
  tw_share(team->pool, tw_work, &loop);
}

int tw_start_team(tw_team* team, int adapts) {
  team->launch = tw_launch;
  if (team->threads == 1) return 0;
  team->pool = tw_open_pool(team->threads, adapts);
  return team->pool == NULL;
}

void tw_stop_team(tw_team* team) { tw_close_pool(team->pool); }

/* The first parallel loop summons the helpers, so a call without one pays nothing. */
void tw_enter_team(tw_team* team) { (void)team; }

void tw_leave_team(tw_team* team) {
  if (team->pool) tw_release(team->pool);
}

/* OpenMP's own default knows no quota, so it exceeds the cores only if the user asked for that. */
int tw_team_size(int threads) {
  if (threads != 0) return threads;
  const int wanted = omp_get_max_threads();
  const char* setting = getenv("OMP_NUM_THREADS");
  const int most = setting && strtol(setting, NULL, 10) > 0 ? TW_MAX_THREADS : tw_available_cores();
  return wanted < most ? wanted : most;
}

int tw_available_cores(void) {
  const int cores = omp_get_num_procs();
  return tw_cores_in_quota("/proc/self/cgroup", "/sys/fs/cgroup",
                           cores < TW_MAX_THREADS ? cores : TW_MAX_THREADS);
}
