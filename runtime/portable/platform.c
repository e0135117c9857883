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
  const int wanted = threads == 0 ? omp_get_num_procs() : threads;
  return wanted < TW_MAX_THREADS ? wanted : TW_MAX_THREADS;
}

void tw_start_team(tw_team* team) {
#pragma omp parallel num_threads(team->threads)
  {
#pragma omp barrier
  }
}

#define TW_OWN_SCRATCH(team) \
  ((team)->thread_scratch + omp_get_thread_num() * (team)->thread_scratch_stride)

#else

int tw_team_size(int threads) {
  (void)threads;
  return 1;
}

void tw_start_team(tw_team* team) { (void)team; }

#define TW_OWN_SCRATCH(team) ((team)->thread_scratch)

#endif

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
