/* All that the runtime takes from NVIDIA's driver. It is declared here and loaded at run time, so
   neither building a library nor linking one needs anything of CUDA's. */
#ifndef TILEWRIGHT_RUNTIME_CUDA_DRIVER_H
#define TILEWRIGHT_RUNTIME_CUDA_DRIVER_H

#include <stddef.h>
#include <stdint.h>

enum { TW_CUDA_INVALID_VALUE = 1, TW_CUDA_OUT_OF_MEMORY = 2, TW_CUDA_NO_DEVICE = 100 };
enum {
  TW_CUDA_MULTIPROCESSORS = 16,
  TW_CUDA_MAJOR = 75,
  TW_CUDA_MINOR = 76
}; /* Attributes of a device. */
enum { TW_CUDA_MEMORY_TYPE = 2, TW_CUDA_DEVICE_ORDINAL = 9 }; /* Attributes of a pointer. */
enum { TW_CUDA_MOST_SHARED_BYTES = 8 };                       /* An attribute of a function. */
enum { TW_CUDA_HOST_MEMORY = 1 };

/* The first version of CUDA_KERNEL_NODE_PARAMS. */
typedef struct tw_kernel_node {
  void* function;
  unsigned blocks[3];
  unsigned threads[3];
  unsigned shared_bytes;
  void** arguments;
  void** extra;
} tw_kernel_node;

/* Each has our name, the driver's, and its parameters. All return a CUresult. A handle is a void*,
   and a device address a uint64_t. */
#define TW_DRIVER_FUNCTIONS(X)                                                                    \
  X(init, cuInit, (unsigned))                                                                     \
  X(error_string, cuGetErrorString, (int, const char**))                                          \
  X(get_device, cuDeviceGet, (int*, int))                                                         \
  X(device_name, cuDeviceGetName, (char*, int, int))                                              \
  X(device_attribute, cuDeviceGetAttribute, (int*, int, int))                                     \
  X(retain_context, cuDevicePrimaryCtxRetain, (void**, int))                                      \
  X(release_context, cuDevicePrimaryCtxRelease_v2, (int))                                         \
  X(current_context, cuCtxGetCurrent, (void**))                                                   \
  X(current_device, cuCtxGetDevice, (int*))                                                       \
  X(push_context, cuCtxPushCurrent_v2, (void*))                                                   \
  X(pop_context, cuCtxPopCurrent_v2, (void**))                                                    \
  X(load_module, cuModuleLoadData, (void**, const void*))                                         \
  X(unload_module, cuModuleUnload, (void*))                                                       \
  X(get_function, cuModuleGetFunction, (void**, void*, const char*))                              \
  X(launch, cuLaunchKernel,                                                                       \
    (void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**,  \
     void**))                                                                                     \
  X(set_function_attribute, cuFuncSetAttribute, (void*, int, int))                                \
  X(create_graph, cuGraphCreate, (void**, unsigned))                                              \
  X(destroy_graph, cuGraphDestroy, (void*))                                                       \
  X(add_node, cuGraphAddKernelNode, (void**, void*, void* const*, size_t, const tw_kernel_node*)) \
  X(instantiate, cuGraphInstantiate_v2, (void**, void*, void**, char*, size_t))                   \
  X(destroy_instance, cuGraphExecDestroy, (void*))                                                \
  X(update_node, cuGraphExecKernelNodeSetParams, (void*, void*, const tw_kernel_node*))           \
  X(launch_graph, cuGraphLaunch, (void*, void*))                                                  \
  X(is_capturing, cuStreamIsCapturing, (void*, int*))                                             \
  X(allocate, cuMemAlloc_v2, (uint64_t*, size_t))                                                 \
  X(free, cuMemFree_v2, (uint64_t))                                                               \
  X(upload, cuMemcpyHtoDAsync_v2, (uint64_t, const void*, size_t, void*))                         \
  X(download, cuMemcpyDtoHAsync_v2, (void*, uint64_t, size_t, void*))                             \
  X(copy, cuMemcpyDtoDAsync_v2, (uint64_t, uint64_t, size_t, void*))                              \
  X(fill, cuMemsetD8Async, (uint64_t, unsigned char, size_t, void*))                              \
  X(pointer_attribute, cuPointerGetAttribute, (void*, int, uint64_t))                             \
  X(synchronize, cuStreamSynchronize, (void*))                                                    \
  X(create_event, cuEventCreate, (void**, unsigned))                                              \
  X(destroy_event, cuEventDestroy_v2, (void*))                                                    \
  X(record_event, cuEventRecord, (void*, void*))                                                  \
  X(elapsed_time, cuEventElapsedTime, (float*, void*, void*))

typedef struct tw_driver {
#define TW_MEMBER(name, symbol, parameters) \
  int(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
  TW_DRIVER_FUNCTIONS(TW_MEMBER)
#undef TW_MEMBER
} tw_driver;

#endif
