#include "contention.h"

#include "system.h"

enum {
  TW_MILLISECOND = 1000000,
  /* The calls of one decision. They cover several of the scheduler's time slices. */
  TW_WINDOW = 36 * TW_MILLISECOND,
  TW_SHORTEST_PAUSE = 50 * TW_MILLISECOND,
  TW_LONGEST_PAUSE = 1000 * TW_MILLISECOND
};

static int64_t tw_read_clock(int clock) {
  tw_timespec time = {0, 0};
  clock_gettime(clock, &time);
  return time.seconds * 1000000000 + time.nanoseconds;
}

int64_t tw_now(void) { return tw_read_clock(TW_CLOCK_MONOTONIC); }

tw_clocks tw_read_clocks(int64_t now) {
  tw_rusage usage = {{0}, 0};
  getrusage(TW_RUSAGE_THREAD, &usage);
  const tw_clocks clocks = {now, tw_read_clock(TW_CLOCK_THREAD_CPUTIME), usage.preemptions};
  return clocks;
}

int64_t tw_time_without_core(tw_clocks* last, int64_t now) {
  const tw_clocks before = *last;
  if (now - before.wall < TW_MILLISECOND) return 0;
  *last = tw_read_clocks(now);
  if (last->preemptions == before.preemptions) return 0;
  const int64_t lost = (now - before.wall) - (last->cpu - before.cpu);
  /* Less than this is an interrupt, or the time that waking up takes. More than the whole interval
     means that `before` was another thread's. */
  return lost < TW_MILLISECOND / 2 || lost > now - before.wall ? 0 : lost;
}

static void tw_start_window(tw_contention* contention, int threads) {
  contention->threads = threads;
  contention->elapsed = contention->lost = 0;
}

int tw_threads_to_use(tw_contention* contention, int64_t now) {
  if (contention->threads < contention->most_threads && now >= contention->retry_at) {
    tw_start_window(contention, contention->most_threads);
  }
  return contention->threads;
}

/* A thread goes for each core that is missing a third of the time or more. One lost time slice
   proves nothing on an idle machine, but it is enough to end an attempt to take the threads back.
 */
void tw_record_call(tw_contention* contention, int64_t elapsed, int64_t lost, int64_t now) {
  elapsed = contention->elapsed += elapsed;
  lost = contention->lost += lost;
  const int is_whole = contention->threads == contention->most_threads;
  const int64_t evidence = is_whole && contention->pause > 0 ? TW_MILLISECOND : TW_WINDOW / 3;
  if (lost >= evidence && 3 * lost >= elapsed && elapsed > 0) {
    const int64_t left = contention->threads - (3 * lost + 2 * elapsed) / (3 * elapsed);
    tw_start_window(contention, left < 1 ? 1 : (int)left);
    const int64_t pause = contention->pause == 0 ? TW_SHORTEST_PAUSE : 4 * contention->pause;
    contention->pause = pause < TW_LONGEST_PAUSE ? pause : TW_LONGEST_PAUSE;
    contention->retry_at = now + contention->pause;
  } else if (elapsed >= TW_WINDOW) {
    tw_start_window(contention, contention->threads);
    if (is_whole) contention->pause = 0;
  }
}
