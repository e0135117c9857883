/* One GPU, with a stream on it. This is also the team that a CUDA kernel's host code is given. */
#ifndef TILEWRIGHT_RUNTIME_CUDA_GPU_H
#define TILEWRIGHT_RUNTIME_CUDA_GPU_H

#include "driver.h"
#include "runtime/library.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A driver takes 4,096 bytes of them. */
enum { TW_MOST_GPU_ARGUMENTS = 512 };

typedef struct tw_gpu {
  /* Loads `ptx` into `*module` if that is null. Then, if there are blocks, starts `entry`. It
     overwrites the first argument, to tell the kernel of `failed_check`. */
  void (*launch)(struct tw_gpu* gpu, const char* ptx, const char* entry, int64_t blocks,
                 int64_t threads, uint64_t* arguments, int64_t count);
  /* Of the kernel that is running: its module, and the address of its tw_team.failed_check. */
  void** module;
  uint64_t failed_check;

  tw_driver driver;
  int device;
  void* context;
  void* stream;
  char name[128];

  /* The first failure since `status` was last set to TW_OK. Later launches are skipped. */
  int status;
  char message[512];
} tw_gpu;

/* These return `gpu->status`. */

/* Takes the device of the calling thread's CUDA context, or else the first, and enters its primary
   context. `gpu` starts zero-filled, and must be closed even after a failure. */
int tw_open_gpu(tw_gpu* gpu, int compute_capability);
/* Notes a CUresult. `action` follows "could not". */
int tw_check_driver(tw_gpu* gpu, int result, const char* action);

/* Make the context current for the calling thread, and put back the one before. */
int tw_enter_gpu(tw_gpu* gpu);
int tw_leave_gpu(tw_gpu* gpu);

int tw_wait_for_gpu(tw_gpu* gpu);
/* Loads the code of a kernel, which is otherwise done by its first call. */
int tw_load_kernel(tw_gpu* gpu, tw_kernel* kernel, void** module);

/* The context has been left. */
void tw_close_gpu(tw_gpu* gpu);

/* The engine of a CUDA library, what stands behind its two further entries, and the GPU of such a
   context. */
const struct tw_engine* tw_cuda_engine(void);
int tw_set_stream(tw_context* context, void* stream);
int tw_synchronize(tw_context* context);
tw_gpu* tw_gpu_of(tw_context* context);

#ifdef __cplusplus
}
#endif

#endif
