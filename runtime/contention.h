/* Choosing how many threads to use while other programs compete for the cores.

   A thread that works or spins uses CPU time as fast as the wall clock runs, so the difference
   between the two is time for which it had no core. It counts only if another thread took the
   core: against a hypervisor's pauses, fewer threads do not help. A team that lacks cores gives up
   that many threads, and tries all of them again after a pause that grows while the attempts fail.
 */
#ifndef TILEWRIGHT_RUNTIME_CONTENTION_H
#define TILEWRIGHT_RUNTIME_CONTENTION_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* All times are in nanoseconds. */
int64_t tw_now(void);

/* One thread's two clocks, and how often it has been preempted. */
typedef struct tw_clocks {
  int64_t wall;
  int64_t cpu;
  int64_t preemptions;
} tw_clocks;

tw_clocks tw_read_clocks(int64_t now);

/* How long the calling thread has had no core since `last`, which then moves on to `now`. Reading
   the CPU time takes a system call, so within a millisecond of `last` this only returns 0. */
int64_t tw_time_without_core(tw_clocks* last, int64_t now);

typedef struct tw_contention {
  int most_threads;
  int threads;
  /* The calls since the last decision: their duration, and what their threads lost together. */
  int64_t elapsed;
  int64_t lost;
  /* 0 while the cores are thought to be free. */
  int64_t pause;
  int64_t retry_at;
} tw_contention;

/* The thread count for a call that starts `now`. */
int tw_threads_to_use(tw_contention* contention, int64_t now);

/* Takes note of a call that has just ended. */
void tw_record_call(tw_contention* contention, int64_t elapsed, int64_t lost, int64_t now);

#ifdef __cplusplus
}
#endif

#endif
