/* Calls the library `net` on the tensors that tests/cli/caller.cpp has written to standard input.
   Every tensor gets a block of exactly its size, so that a sanitizer sees any access beyond it.
   With -DGUARD_AFTER=1 or 0, the block ends or starts at a page that may not be touched.

   The input is two counts, then each tensor as type code, bits, rank and sizes, all int64_t; an
   input's elements follow it. An output of rank -1 is left to the library to describe. The elements
   of the other outputs go to standard output. Given any argument, it prints the signature. */
#include <dlpack/dlpack.h>
#include <stdio.h>
#include <stdlib.h>

#include "net.h"

enum { REFUSED = 3, BAD_REQUEST = 4 };

static void read_bytes(void* memory, size_t count) {
  if (fread(memory, 1, count, stdin) != count) exit(BAD_REQUEST);
}

static int64_t read_number(void) {
  int64_t number = 0;
  read_bytes(&number, sizeof number);
  return number;
}

static size_t bytes_of(const DLTensor* tensor) {
  size_t bytes = tensor->dtype.bits / 8;
  for (int axis = 0; axis < tensor->ndim; ++axis) bytes *= (size_t)tensor->shape[axis];
  return bytes;
}

#ifdef GUARD_AFTER
#include <sys/mman.h>

static void* allocate(size_t bytes) {
  const size_t page = 1 << 16;
  const size_t room = (bytes / page + 1) * page;
  char* block = mmap(NULL, room + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mprotect(block + page, room, PROT_READ | PROT_WRITE) != 0) exit(BAD_REQUEST);
  return block + page + (GUARD_AFTER ? room - bytes : 0);
}

static void release(void* memory) { (void)memory; }
#else
static void* allocate(size_t bytes) { return malloc(bytes); }
static void release(void* memory) { free(memory); }
#endif

static DLTensor read_tensor(int has_elements) {
  const DLTensor nothing = {0};
  DLTensor tensor = {.device = {kDLCPU, 0}, .dtype = {.lanes = 1}};
  tensor.dtype.code = (uint8_t)read_number();
  tensor.dtype.bits = (uint8_t)read_number();
  tensor.ndim = (int)read_number();
  if (tensor.ndim < 0) return nothing;
  tensor.shape = malloc(tensor.ndim * sizeof(int64_t));
  read_bytes(tensor.shape, tensor.ndim * sizeof(int64_t));
  tensor.data = allocate(bytes_of(&tensor));
  if (has_elements) read_bytes(tensor.data, bytes_of(&tensor));
  return tensor;
}

int main(int argc, char** argv) {
  (void)argv;
  if (argc > 1) return puts(net_signature()) < 0;
  const int inputs = (int)read_number();
  const int outputs = (int)read_number();
  DLTensor tensors[inputs + outputs];
  DLTensor owned[inputs + outputs];
  for (int i = 0; i < inputs + outputs; ++i) owned[i] = tensors[i] = read_tensor(i < inputs);

  net_context* context = net_create(3);
  const int fails = !context || net_call(context, tensors, inputs, tensors + inputs, outputs);
  if (fails) fputs(net_error(context), stderr);
  for (int i = 0; i < inputs + outputs; ++i) {
    if (i >= inputs && owned[i].data) fwrite(owned[i].data, 1, bytes_of(&owned[i]), stdout);
    release(owned[i].data);
    free(owned[i].shape);
  }
  net_destroy(context);
  return fails ? REFUSED : 0;
}
