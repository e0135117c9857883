/* How the runtime calls a compiled kernel, and how the kernel calls back. C99. */
#ifndef TILEWRIGHT_RUNTIME_KERNEL_H
#define TILEWRIGHT_RUNTIME_KERNEL_H

#include <stdint.h>

/* Runs iterations [begin, end) of a parallel loop. `scratch` is the calling thread's own. */
typedef void tw_task(void* closure, int64_t begin, int64_t end, char* scratch);

/* The threads that a kernel may use. Generated code touches only the first two members. */
typedef struct tw_team {
  /* Covers [0, count) with calls of `task`, and returns when all have. The loop has work for
     `useful_threads`, and no more take part. */
  void (*launch)(struct tw_team* team, tw_task* task, void* closure, int64_t count,
                 int64_t useful_threads);
  /* 0 on entry. A run-time check that fails stores its number here, counting from 1; the kernel
     then runs to its end without leaving its buffers. */
  int64_t failed_check;

  int threads;
  char* thread_scratch; /* `threads` blocks, each aligned to 64 bytes. */
  int64_t thread_scratch_stride;
  struct tw_pool* pool; /* The platform's own. */
} tw_team;

/* `buffers` holds the inputs, then the outputs; they need only element alignment. `scratch` is
   aligned to 64 bytes. */
typedef void tw_kernel(void* const* buffers, const int64_t* sizes, char* scratch, tw_team* team);

#endif
