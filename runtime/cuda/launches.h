/* Starting kernels, one by one or as CUDA graphs.

   A context's launches wait in a queue until something else needs the stream. The run of launches
   that has gathered is then compared with earlier ones. A new run is started launch by launch, and
   remembered. One that comes again becomes a graph, which the driver starts in one call. So sizes,
   branches and loops need no case of their own: they give other runs. */
#ifndef TILEWRIGHT_RUNTIME_CUDA_LAUNCHES_H
#define TILEWRIGHT_RUNTIME_CUDA_LAUNCHES_H

#include "gpu.h"

typedef struct tw_launch {
  const tw_entry* entry;
  int64_t blocks;
  int64_t threads;
  int64_t argument_count;
} tw_launch;

/* Failures are left in the GPU's status. Its context is current. */

void tw_start_launch(tw_gpu* gpu, const tw_launch* launch, uint64_t* arguments);

void tw_open_queue(tw_gpu* gpu);
void tw_queue_launch(tw_gpu* gpu, const tw_launch* launch, uint64_t* arguments);
/* After a failure, it drops them. */
void tw_flush_launches(tw_gpu* gpu);
void tw_close_queue(tw_gpu* gpu);

#endif
