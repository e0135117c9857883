/* The platform of a library that is written as C: libc, and OpenMP if it is switched on. */
#include "runtime/platform.h"

#include "runtime/portable/prelude.h"

/* The kernels use whatever the C compiler was told that the processor has. */
const char* tw_check_processor(const tw_model* model) {
  (void)model;
  return NULL;
}

/* A kernel has its parallel loops in line, so `team->launch` stays null. */
#ifdef _OPENMP

int tw_team_size(int threads) {
  const int wanted = threads == 0 ? omp_get_max_threads() : threads;
  return wanted < TW_MAX_THREADS ? wanted : TW_MAX_THREADS;
}

/* OpenMP's threads do not survive fork, and a region in the child would wait for them for ever. */
void tw_enter_team(tw_team* team) {
#ifdef __unix__
  static long first_process;
  if (team->threads == 1) return;
  const long process = (long)getpid();
  if (TW_LOAD(first_process) == 0) TW_STORE(first_process, process);
  if (TW_LOAD(first_process) != process) team->threads = 1;
#else
  (void)team;
#endif
}

int tw_start_team(tw_team* team, int adapts) {
  (void)adapts;
  tw_enter_team(team);
#pragma omp parallel num_threads(team->threads)
  {
#pragma omp barrier
  }
  return 0;
}

#define TW_THREADS(team, useful) ((useful) < (team)->threads ? (int)(useful) : (team)->threads)
#define TW_OWN_SCRATCH(team) \
  ((team)->thread_scratch + omp_get_thread_num() * (team)->thread_scratch_stride)

#else

int tw_team_size(int threads) {
  (void)threads;
  return 1;
}

void tw_enter_team(tw_team* team) { (void)team; }

int tw_start_team(tw_team* team, int adapts) {
  (void)team;
  (void)adapts;
  return 0;
}

#define TW_OWN_SCRATCH(team) ((team)->thread_scratch)

#endif

void tw_leave_team(tw_team* team) { (void)team; }

void tw_stop_team(tw_team* team) { (void)team; }

/* C99 cannot ask for alignment. The byte before the block says how much was skipped to get it. */
char* tw_allocate_block(int64_t bytes, int64_t* capacity) {
  if (bytes > PTRDIFF_MAX - 1 - TW_ALIGNMENT) return NULL;
  char* memory = malloc((size_t)bytes + 1 + TW_ALIGNMENT);
  if (!memory) return NULL;
  const int skipped = TW_ALIGNMENT - (int)((uintptr_t)memory % TW_ALIGNMENT);
  memory[skipped - 1] = (char)skipped;
  *capacity = bytes + 1;
  return memory + skipped;
}

void tw_free_block(char* block) {
  if (block) free(block - block[-1]);
}
