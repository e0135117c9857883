/* Usage: check FOLDER INPUTS OUTPUT_BYTES TOLERANCE [PEER...]
   Runs FOLDER/net.so on device memory, compares its output with FOLDER/expected, and times it by
   events beside its peer. pack.py writes the folders and the arguments. */
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/gpu/peers.h"
#include "runtime/cuda/gpu.h"

enum { MOST_TENSORS = 4, CALLS = 50, ROUNDS = 11, PEER_WORKSPACE_BYTES = 512 << 20 };

static tw_gpu gpu;
static const char* folder;

static void fail(const char* reason) {
  printf("%s: FAILED: %s\n", folder, reason);
  exit(1);
}

static void check(int result) {
  if (tw_check_driver(&gpu, result, "go on") != TW_OK) fail(gpu.message);
}

static const char* path_of(const char* name) {
  static char path[512];
  snprintf(path, sizeof path, "./%s/%s", folder, name);
  return path;
}

static void* read_file(const char* name, size_t* bytes) {
  FILE* file = fopen(path_of(name), "rb");
  if (!file || fseek(file, 0, SEEK_END) != 0) fail("a file is missing");
  *bytes = (size_t)ftell(file);
  void* data = malloc(*bytes);
  if (!data || fseek(file, 0, SEEK_SET) != 0 || fread(data, 1, *bytes, file) != *bytes)
    fail("a file cannot be read");
  fclose(file);
  return data;
}

static void* allocate(size_t bytes) {
  uint64_t address = 0;
  check(gpu.driver.allocate(&address, bytes));
  return (void*)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static void* upload(const char* name) {
  size_t bytes = 0;
  void* data = read_file(name, &bytes);
  void* memory = allocate(bytes);
  check(gpu.driver.upload((uintptr_t)memory, data, bytes, NULL));
  check(gpu.driver.synchronize(NULL));
  free(data);
  return memory;
}

static double from_half(uint16_t bits) {
  const int field = (bits >> 10) & 31;
  const double size =
      field == 31 ? NAN
                  : ldexp((bits & 1023) + (field > 0 ? 1024 : 0), (field > 0 ? field : 1) - 25);
  return bits >> 15 ? -size : size;
}

static struct {
  const float* expected;
  size_t count;
  size_t element_bytes;
  void* memory;
} output;

/* The relative L2 error. It leaves NaN in the output, so that the next writer must do all the work.
 */
static double take_error(void) {
  const size_t bytes = output.count * output.element_bytes;
  void* found = calloc(bytes, 1);
  if (!found) fail("there is not enough memory");
  check(gpu.driver.download(found, (uintptr_t)output.memory, bytes, NULL));
  check(gpu.driver.fill((uintptr_t)output.memory, 0xff, bytes, NULL));
  check(gpu.driver.synchronize(NULL));
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < output.count; ++i) {
    const double value =
        output.element_bytes == 2 ? from_half(((uint16_t*)found)[i]) : ((float*)found)[i];
    error += pow(value - output.expected[i], 2);
    size += pow(output.expected[i], 2);
  }
  free(found);
  return sqrt(error / size);
}

static int compare(const void* a, const void* b) {
  return (*(const float*)a > *(const float*)b) - (*(const float*)a < *(const float*)b);
}

/* The median over some rounds of calls, back to back. */
static double microseconds_of(int (*start)(int, const PeerBuffers*), int way,
                              const PeerBuffers* buffers) {
  void* events[2];
  float rounds[ROUNDS];
  for (int i = 0; i < 2; ++i) check(gpu.driver.create_event(&events[i], 0));
  for (int round = 0; round < ROUNDS; ++round) {
    check(gpu.driver.record_event(events[0], NULL));
    for (int call = 0; call < CALLS; ++call) {
      if (start(way, buffers) != 0) fail("a call that worked once has failed");
    }
    check(gpu.driver.record_event(events[1], NULL));
    check(gpu.driver.synchronize(NULL));
    check(gpu.driver.elapsed_time(&rounds[round], events[0], events[1]));
  }
  qsort(rounds, ROUNDS, sizeof *rounds, compare);
  return 1e3 * rounds[ROUNDS / 2] / CALLS;
}

static struct {
  void* context;
  int (*run)(void*, void*, void*, void*, void*); /* It reads as many as it has. */
  const char* (*error)(void*);
  void* tensors[MOST_TENSORS];
} net;

static int start_ours(int way, const PeerBuffers* buffers) {
  (void)way;
  (void)buffers;
  if (net.run(net.context, net.tensors[0], net.tensors[1], net.tensors[2], net.tensors[3]) != 0)
    fail(net.error(net.context));
  return 0;
}

static void load_ours(int inputs) {
  void* library = dlopen(path_of("net.so"), RTLD_NOW);
  if (!library) fail(dlerror());
  void* (*create)(int) = (void* (*)(int))dlsym(library, "net_create");
  net.run = (int (*)(void*, void*, void*, void*, void*))dlsym(library, "net_run");
  net.error = (const char* (*)(void*))dlsym(library, "net_error");
  net.context = create(0);
  if (!net.context) fail(net.error(NULL));
  for (int i = 0; i < inputs; ++i) {
    char name[32];
    snprintf(name, sizeof name, "input%d", i);
    net.tensors[i] = upload(name);
  }
  net.tensors[inputs] = output.memory;
}

/* The peer's fastest way counts, of those that are right. */
static void race(char* const* words, int inputs, double ours, double tolerance) {
  const Peer rival = find_peer(words);
  const PeerBuffers buffers = {{net.tensors[0], inputs > 1 ? net.tensors[1] : upload("weights")},
                               output.memory,
                               allocate(PEER_WORKSPACE_BYTES),
                               PEER_WORKSPACE_BYTES};
  double best = INFINITY;
  for (int way = 0; way < rival.ways; ++way) {
    take_error();
    if (rival.start(way, &buffers) == 0 && take_error() <= tolerance)
      best = fmin(best, microseconds_of(rival.start, way, &buffers));
  }
  if (isfinite(best)) {
    printf("  %s %8.1f us  ratio %.2f", rival.name, best, best / ours);
  } else {
    printf("  %s %s", rival.name, rival.ways > 0 ? "gave no right result" : "cannot be loaded");
  }
}

int main(int argc, char** argv) {
  if (argc < 5) return 2;
  folder = argv[1];
  const int inputs = (int)strtol(argv[2], NULL, 10);
  const double tolerance = strtod(argv[4], NULL);
  if (inputs < 1 || inputs >= MOST_TENSORS) return 2;
  if (tw_open_gpu(&gpu, 0) != TW_OK) fail(gpu.message);
  output.element_bytes = strtoul(argv[3], NULL, 10);
  output.expected = read_file("expected", &output.count);
  output.count /= sizeof(float);
  output.memory = allocate(output.count * output.element_bytes);
  load_ours(inputs);

  start_ours(0, NULL);
  const double error = take_error();
  printf("%-36s %s, error %.1e, on the %s", folder, error <= tolerance ? "right" : "WRONG", error,
         gpu.name);
  if (error <= tolerance && !strstr(gpu.name, "simulator")) {
    const double ours = microseconds_of(start_ours, 0, NULL);
    printf("  %8.1f us", ours);
    if (argc > 5) race(argv + 5, inputs, ours, tolerance);
  }
  puts("");
  return !(error <= tolerance);
}
