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

typedef struct tw_entry {
  void* function;
  int64_t shared_bytes;
} tw_entry;

/* The code of one kernel, on the device. It starts zero-filled. */
typedef struct tw_module {
  void* handle;
  tw_entry* entries;
} tw_module;

typedef struct tw_gpu {
  /* A kernel that is called without buffers loads its PTX into `module`, and declares each entry.
   */
  void (*load)(struct tw_gpu* gpu, const char* ptx, int64_t entry_count);
  void (*declare)(struct tw_gpu* gpu, int64_t entry, const char* name, int64_t shared_bytes);
  /* Starts an entry, if there are blocks. It overwrites the first argument, to tell the kernel of
     `failed_check`. */
  void (*launch)(struct tw_gpu* gpu, int64_t entry, int64_t blocks, int64_t threads,
                 uint64_t* arguments, int64_t count);
  /* Of the kernel that is running: its module, and the address of its tw_team.failed_check. */
  tw_module* module;
  uint64_t failed_check;

  tw_driver driver;
  int device;
  void* context;
  void* stream;
  /* If it is set, launches wait there; see launches.h. */
  struct tw_launch_queue* queue;
  char name[128];
  int compute_capability;
  int multiprocessors;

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
/* A kernel must be loaded before it is called, and unloaded even after a failure. */
int tw_load_kernel(tw_gpu* gpu, tw_kernel* kernel, tw_module* module);
int tw_unload_kernel(tw_gpu* gpu, tw_module* module);
/* Fails with TW_NO_MEMORY if `memory` is null. */
int tw_check_memory(tw_gpu* gpu, const void* memory);

/* The stream, once all the launches so far are on it. Whatever else is put there must use this. */
void* tw_stream(tw_gpu* gpu);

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
