#include "pool.h"

#include "contention.h"
#include "process.h"
#include "system.h"

/* In nanoseconds. A thread that waits first spins, then offers its core to others, which may
   include the thread that it waits for. A helper finally sleeps. */
enum { TW_YIELD_AFTER = 30000, TW_SLEEP_AFTER = 2000000 };
/* For that long, one reading of the caller's CPU time serves the calls that follow. */
enum { TW_CLOCKS_STAY_FRESH = 200000 };
enum { TW_JOB_IS_OPEN = 1 << 30 };

struct tw_pool {
  /* Written by the caller, and watched by the helpers. */
  int signal; /* Changes with each job, and when they are dismissed. */
  int is_dismissed;
  int is_in_call;
  int adapts;
  int64_t summoned_at;
  char padding[128]; /* Cores fetch cache lines in pairs. */

  /* Written by all. */
  int visitors; /* The helpers inside the job, plus TW_JOB_IS_OPEN while more may enter. */
  int sleepers;
  int numbered; /* The plain threads that have started. */
  tw_job* job;
  void* data;
  int64_t lost;
  char more_padding[128];

  /* The caller's own. */
  tw_contention contention;
  tw_clocks clocks;
  int process;
  int is_forked;
  int threads; /* The helpers that are under way, and the caller. */
  int restores_blocktime;
  tw_pthread plain_threads[];
};

#define TW_READ(shared) __atomic_load_n(&(shared), __ATOMIC_SEQ_CST)
#define TW_INCREASE(shared, amount) __atomic_fetch_add(&(shared), amount, __ATOMIC_SEQ_CST)

/* Whether `word` left the value `old` within about a microsecond. */
static int tw_spin(const int* word, int old) {
  for (int i = 0; i < 32; ++i) {
    if (TW_READ(*word) != old) return 1;
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __builtin_arm_yield();
#endif
  }
  return 0;
}

static void tw_send_signal(tw_pool* pool) {
  TW_INCREASE(pool->signal, 1);
  if (TW_READ(pool->sleepers) > 0) syscall(TW_SYS_FUTEX, &pool->signal, TW_FUTEX_WAKE, INT32_MAX);
}

/* Returns the time. */
static int64_t tw_count_lost_time(tw_pool* pool, tw_clocks* clocks) {
  const int64_t now = tw_now();
  const int64_t lost = pool->adapts ? tw_time_without_core(clocks, now) : 0;
  if (lost > 0 && TW_READ(pool->is_in_call)) TW_INCREASE(pool->lost, lost);
  return now;
}

static void tw_await_signal(tw_pool* pool, int seen, tw_clocks* clocks) {
  const int64_t since = tw_count_lost_time(pool, clocks);
  while (!tw_spin(&pool->signal, seen)) {
    const int64_t waited = tw_count_lost_time(pool, clocks) - since;
    if (waited > TW_SLEEP_AFTER) {
      TW_INCREASE(pool->sleepers, 1);
      syscall(TW_SYS_FUTEX, &pool->signal, TW_FUTEX_WAIT, seen, NULL);
      TW_INCREASE(pool->sleepers, -1);
      *clocks = tw_read_clocks(tw_now());
    } else if (waited > TW_YIELD_AFTER) {
      sched_yield();
    }
  }
}

static void tw_help(tw_pool* pool, int thread) {
  tw_clocks clocks = {0, 0, 0};
  if (pool->adapts) clocks = tw_read_clocks(TW_READ(pool->summoned_at));
  --clocks.preemptions; /* Being late counts as one. */
  for (int seen = TW_READ(pool->signal); !TW_READ(pool->is_dismissed);
       seen = TW_READ(pool->signal)) {
    if (TW_INCREASE(pool->visitors, 1) & TW_JOB_IS_OPEN) pool->job(pool->data, thread);
    TW_INCREASE(pool->visitors, -1);
    tw_await_signal(pool, seen, &clocks);
  }
  if (pool->adapts) tw_count_lost_time(pool, &clocks);
}

static void tw_help_in_region(void* pool) { tw_help(pool, omp_get_thread_num()); }

static void* tw_help_as_plain_thread(void* data) {
  tw_pool* pool = data;
  tw_help(pool, 1 + TW_INCREASE(pool->numbered, 1));
  return NULL;
}

/* After a region, libgomp's threads sleep within some milliseconds. LLVM's are told to do so too,
   unless the program has said otherwise. */
enum { TW_DEFAULT_BLOCKTIME_MS = 200, TW_BLOCKTIME_MS = 2 };

static void tw_start_helpers(tw_pool* pool, int threads) {
  pool->is_dismissed = pool->numbered = 0;
  if (pool->is_forked) {
    while (pool->threads < threads && pthread_create(&pool->plain_threads[pool->threads], NULL,
                                                     tw_help_as_plain_thread, pool) == 0) {
      ++pool->threads;
    }
  } else if (threads > 1) {
    pool->restores_blocktime = kmp_get_blocktime && kmp_get_blocktime() == TW_DEFAULT_BLOCKTIME_MS;
    if (pool->restores_blocktime) kmp_set_blocktime(TW_BLOCKTIME_MS);
    GOMP_parallel_start(tw_help_in_region, pool, (unsigned)threads);
    pool->threads = threads;
  }
}

static void tw_dismiss_helpers(tw_pool* pool) {
  if (pool->threads == 1) return;
  TW_INCREASE(pool->is_dismissed, 1);
  tw_send_signal(pool);
  if (pool->is_forked) {
    for (int i = 1; i < pool->threads; ++i) pthread_join(pool->plain_threads[i], NULL);
  } else {
    GOMP_parallel_end();
    if (pool->restores_blocktime) kmp_set_blocktime(TW_DEFAULT_BLOCKTIME_MS);
  }
  pool->threads = 1;
}

/* A child has none of its parent's helpers. */
static void tw_notice_fork(tw_pool* pool) {
  const int process = getpid();
  if (process == pool->process) return;
  pool->process = process;
  pool->is_forked = pool->threads = 1;
  pool->visitors = pool->sleepers = 0;
}

int tw_summon(tw_pool* pool) {
  if (pool->is_in_call) return pool->threads;
  const int64_t now = tw_now();
  const int threads = tw_threads_to_use(&pool->contention, now);
  tw_notice_fork(pool);
  __atomic_store_n(&pool->summoned_at, now, __ATOMIC_RELAXED);
  __atomic_store_n(&pool->is_in_call, 1, __ATOMIC_RELAXED);
  if (threads != pool->threads) {
    tw_dismiss_helpers(pool);
    tw_start_helpers(pool, threads);
  }
  if (pool->adapts && threads > 1 && now - pool->clocks.wall > TW_CLOCKS_STAY_FRESH) {
    pool->clocks = tw_read_clocks(now);
  }
  return pool->threads;
}

void tw_release(tw_pool* pool) {
  if (!pool->is_in_call) return;
  const int is_measured = pool->adapts && pool->threads > 1;
  if (!pool->is_forked) tw_dismiss_helpers(pool);
  if (is_measured) {
    const int64_t now = tw_count_lost_time(pool, &pool->clocks);
    const int64_t lost = __atomic_exchange_n(&pool->lost, 0, __ATOMIC_SEQ_CST);
    tw_record_call(&pool->contention, now - pool->summoned_at, lost, now);
  }
  __atomic_store_n(&pool->is_in_call, 0, __ATOMIC_RELAXED);
}

void tw_share(tw_pool* pool, tw_job* job, void* data) {
  pool->job = job;
  pool->data = data;
  TW_INCREASE(pool->visitors, TW_JOB_IS_OPEN);
  tw_send_signal(pool);
  job(data, 0);
  int visitors = TW_INCREASE(pool->visitors, -TW_JOB_IS_OPEN) - TW_JOB_IS_OPEN;
  for (int64_t since = 0; visitors > 0; visitors = TW_READ(pool->visitors)) {
    if (tw_spin(&pool->visitors, visitors)) continue;
    if (since == 0) since = tw_now();
    if (tw_now() - since > TW_YIELD_AFTER) sched_yield();
  }
}

tw_pool* tw_open_pool(int threads, int adapts) {
  tw_pool* pool = calloc(1, sizeof *pool + threads * sizeof(tw_pthread));
  if (!pool) return NULL;
  pool->adapts = adapts;
  pool->contention.most_threads = pool->contention.threads = threads;
  pool->process = getpid();
  pool->is_forked = tw_is_forked();
  pool->threads = 1;
  /* OpenMP's threads outlive a dlclose of this library, which must not take their code with it. */
  if (dlopen) dlopen("libgomp.so.1", TW_RTLD_LAZY | TW_RTLD_NOLOAD | TW_RTLD_NODELETE);
  tw_summon(pool);
  tw_release(pool);
  return pool;
}

void tw_close_pool(tw_pool* pool) {
  if (!pool) return;
  tw_notice_fork(pool);
  tw_dismiss_helpers(pool);
  free(pool);
}
