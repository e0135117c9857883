/* Prints how often the process allocates while it creates a context, and then while it calls. The
   model maps 512 x 512 floats to as many. */
#include <dlpack/dlpack.h>
#include <stdio.h>

#include "net.h"

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

static int allocations;

static void* counted(void* memory) {
  __atomic_fetch_add(&allocations, 1, __ATOMIC_RELAXED);
  return memory;
}

void* malloc(size_t size) { return counted(__libc_malloc(size)); }
void* calloc(size_t count, size_t size) { return counted(__libc_calloc(count, size)); }
void* memalign(size_t alignment, size_t size) { return counted(__libc_memalign(alignment, size)); }
int posix_memalign(void** memory, size_t alignment, size_t size) {
  *memory = memalign(alignment, size);
  return *memory == NULL;
}

int main(void) {
  static float x[512 * 512];
  static float y[512 * 512];
  int64_t shape[] = {512, 512};
  const DLTensor input = {x, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, NULL, 0};
  DLTensor output = {0};

  net_context* context = net_create(2);
  const int in_create = allocations;
  for (int i = 0; i < 3; ++i) {
    if (net_run(context, x, y) || net_call(context, &input, 1, &output, 1)) return 1;
  }
  printf("create %s, calls %d\n", in_create > 0 ? "some" : "none", allocations - in_create);
  net_destroy(context);
  return 0;
}
