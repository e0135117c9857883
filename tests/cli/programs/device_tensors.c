/* Calls the library `net`, which doubles [rows, 3] floats, as a CUDA program would: on memory and a
   stream of its own. It prints one line for each thing that it tries. */
#include <dlpack/dlpack.h>
#include <stdio.h>

#include "net.h"

/* NOLINTBEGIN(readability-identifier-naming) */
int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void** context, int device);
int cuCtxPushCurrent_v2(void* context);
int cuCtxGetCurrent(void** context);
int cuMemAlloc_v2(float** memory, size_t bytes);
int cuMemGetInfo_v2(size_t* free, size_t* total);
int cuMemcpyHtoDAsync_v2(float* to, const float* from, size_t bytes, void* stream);
int cuMemcpyDtoHAsync_v2(float* to, const float* from, size_t bytes, void* stream);
int cuStreamCreate(void** stream, unsigned flags);
int cuStreamDestroy_v2(void* stream);
int cuStreamSynchronize(void* stream);
/* NOLINTEND(readability-identifier-naming) */

static float host[6] = {1, 2, 3, 4, 5, 6};

static size_t free_bytes(void) {
  size_t bytes = 0;
  size_t total = 0;
  cuMemGetInfo_v2(&bytes, &total);
  return bytes;
}

static void run_on_device(net_context* net, const char* title, float* x, float* y, void* stream) {
  float found[6] = {0};
  cuMemcpyHtoDAsync_v2(x, host, sizeof host, stream);
  const int status = net_run(net, x, y, 2);
  cuMemcpyDtoHAsync_v2(found, y, sizeof found, stream);
  cuStreamSynchronize(stream);
  printf("%s: %d %g %g\n", title, status, found[0], found[5]);
}

int main(void) {
  void* context = NULL;
  void* stream = NULL;
  float* memory = NULL;
  if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxPushCurrent_v2(context) ||
      cuStreamCreate(&stream, 0) || cuMemAlloc_v2(&memory, 256))
    return 1;
  const size_t at_start = free_bytes();
  net_context* net = net_create(0);
  if (!net || net_set_stream(net, stream)) return 1;

  run_on_device(net, "aligned", memory, memory + 8, stream);
  const size_t after_first_call = free_bytes();
  run_on_device(net, "unaligned", memory + 17, memory + 27, stream);
  printf("allocated again: %d\n", free_bytes() != after_first_call);

  int64_t shape[] = {2, 3};
  DLTensor x = {.data = memory,
                .device = {kDLCUDA, 0},
                .ndim = 2,
                .dtype = {kDLFloat, 32, 1},
                .shape = shape};
  DLTensor y = {0};
  if (net_call(net, &x, 1, &y, 1)) return 1;
  printf("described: device %d, %g\n", y.device.device_type, ((float*)y.data)[5]);
  x.data = host;
  if (net_call(net, &x, 1, &y, 1)) puts(net_error(net));

  cuStreamDestroy_v2(stream);
  printf("lost stream: %d\n", net_run(net, memory, memory + 8, 2));
  net_set_stream(net, NULL);
  run_on_device(net, "default stream", memory + 32, memory + 40, NULL);

  net_destroy(net);
  void* current = NULL;
  cuCtxGetCurrent(&current);
  printf("leaked: %zu, same context: %d\n", at_start - free_bytes(), current == context);
}
