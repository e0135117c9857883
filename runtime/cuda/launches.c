#include "launches.h"

#include "runtime/system.h"

/* A longer run is cut, so that the GPU can start on it. */
enum { TW_MOST_LAUNCHES = 1024, TW_MOST_WORDS = 16 * TW_MOST_LAUNCHES };
enum { TW_KNOWN_RUNS = 32 };
/* Changing a node's arguments costs about as much as a launch. So a graph serves a run in which two
   launches differ, as with new inputs and outputs, and one more in each four. */
enum { TW_FREE_CHANGES = 2, TW_LAUNCHES_PER_CHANGE = 4 };

typedef struct tw_launch_run {
  int64_t count;
  tw_launch* launches;
  /* The arguments of them all, in order. */
  int64_t word_count;
  uint64_t* words;

  void* graph;
  void* instance;
  void** nodes;
  int64_t last_use;
} tw_launch_run;

typedef struct tw_launch_queue {
  tw_launch_run waiting;
  tw_launch_run known[TW_KNOWN_RUNS];
  int64_t flushes;
} tw_launch_queue;

/* `addresses` has room for the arguments. */
static tw_kernel_node tw_node_of(const tw_launch* launch, uint64_t* arguments, void** addresses) {
  for (int64_t i = 0; i < launch->argument_count; ++i) addresses[i] = &arguments[i];
  return (tw_kernel_node){.function = launch->entry->function,
                          .blocks = {(unsigned)launch->blocks, 1, 1},
                          .threads = {(unsigned)launch->threads, 1, 1},
                          .shared_bytes = (unsigned)launch->entry->shared_bytes,
                          .arguments = addresses};
}

void tw_start_launch(tw_gpu* gpu, const tw_launch* launch, uint64_t* arguments) {
  void* addresses[TW_MOST_GPU_ARGUMENTS];
  const tw_kernel_node node = tw_node_of(launch, arguments, addresses);
  tw_check_driver(gpu,
                  gpu->driver.launch(node.function, node.blocks[0], 1, 1, node.threads[0], 1, 1,
                                     node.shared_bytes, gpu->stream, addresses, NULL),
                  "start a kernel");
}

static void tw_start_each(tw_gpu* gpu, const tw_launch_run* run) {
  uint64_t* arguments = run->words;
  for (int64_t i = 0; i < run->count && gpu->status == TW_OK; ++i) {
    tw_start_launch(gpu, &run->launches[i], arguments);
    arguments += run->launches[i].argument_count;
  }
}

/* The driver keeps what a graph in flight still needs. */
static void tw_forget_run(tw_gpu* gpu, tw_launch_run* run) {
  if (run->instance)
    tw_check_driver(gpu, gpu->driver.destroy_instance(run->instance), "free a graph");
  if (run->graph) tw_check_driver(gpu, gpu->driver.destroy_graph(run->graph), "free a graph");
  free(run->launches);
  free(run->words);
  free((void*)run->nodes);
  *run = (tw_launch_run){0};
}

static int tw_reserve_run(tw_gpu* gpu, tw_launch_run* run, int64_t launches, int64_t words) {
  run->launches = calloc(launches, sizeof *run->launches);
  run->words = calloc(words, sizeof *run->words);
  run->nodes = (void**)calloc(launches, sizeof *run->nodes);
  tw_check_memory(gpu, run->launches);
  tw_check_memory(gpu, run->words);
  return tw_check_memory(gpu, (const void*)run->nodes);
}

/* It takes the place of the run that has been idle longest. */
static void tw_remember_run(tw_gpu* gpu, const tw_launch_run* run) {
  tw_launch_run* place = gpu->queue->known;
  for (int i = 1; i < TW_KNOWN_RUNS; ++i) {
    if (gpu->queue->known[i].last_use < place->last_use) place = &gpu->queue->known[i];
  }
  tw_forget_run(gpu, place);
  if (tw_reserve_run(gpu, place, run->count, run->word_count) != TW_OK) return;
  place->count = run->count;
  place->word_count = run->word_count;
  place->last_use = gpu->queue->flushes;
  memcpy(place->launches, run->launches, run->count * sizeof *run->launches);
  memcpy(place->words, run->words, run->word_count * sizeof *run->words);
}

/* How many launches have other arguments. INT64_MAX if the kernels or the grids differ. */
static int64_t tw_count_changes(const tw_launch_run* known, const tw_launch_run* run) {
  if (known->count != run->count ||
      memcmp(known->launches, run->launches, run->count * sizeof *run->launches) != 0)
    return INT64_MAX;
  int64_t changes = 0;
  for (int64_t i = 0, word = 0; i < run->count; word += run->launches[i++].argument_count) {
    changes += memcmp(&known->words[word], &run->words[word],
                      run->launches[i].argument_count * sizeof *run->words) != 0;
  }
  return changes;
}

static tw_launch_run* tw_find_run(tw_launch_queue* queue, const tw_launch_run* run) {
  tw_launch_run* nearest = NULL;
  int64_t fewest = TW_FREE_CHANGES + run->count / TW_LAUNCHES_PER_CHANGE + 1;
  for (int i = 0; i < TW_KNOWN_RUNS && fewest > 0; ++i) {
    const int64_t changes = tw_count_changes(&queue->known[i], run);
    if (changes >= fewest) continue;
    fewest = changes;
    nearest = &queue->known[i];
  }
  return nearest;
}

/* Makes the graph of `known` that of `run`. Each node waits for the one before it, as on a stream.
 */
static void tw_prepare_graph(tw_gpu* gpu, tw_launch_run* known, const tw_launch_run* run) {
  const tw_driver* driver = &gpu->driver;
  const int is_new = !known->instance;
  if (is_new) tw_check_driver(gpu, driver->create_graph(&known->graph, 0), "make a graph");
  for (int64_t i = 0, word = 0; i < run->count && gpu->status == TW_OK;
       word += run->launches[i++].argument_count) {
    const size_t bytes = run->launches[i].argument_count * sizeof *run->words;
    if (!is_new && memcmp(&known->words[word], &run->words[word], bytes) == 0) continue;
    memcpy(&known->words[word], &run->words[word], bytes);
    void* addresses[TW_MOST_GPU_ARGUMENTS];
    const tw_kernel_node node = tw_node_of(&run->launches[i], &run->words[word], addresses);
    void* const* before = i > 0 ? &known->nodes[i - 1] : NULL;
    tw_check_driver(gpu,
                    is_new ? driver->add_node(&known->nodes[i], known->graph, before, i > 0, &node)
                           : driver->update_node(known->instance, known->nodes[i], &node),
                    "put a kernel into a graph");
  }
  if (is_new && gpu->status == TW_OK)
    tw_check_driver(gpu, driver->instantiate(&known->instance, known->graph, NULL, NULL, 0),
                    "make a graph");
}

/* A caller may be recording the stream into a graph of its own. */
static int tw_is_captured(tw_gpu* gpu) {
  int state = 0;
  return tw_check_driver(gpu, gpu->driver.is_capturing(gpu->stream, &state),
                         "describe the stream") != TW_OK ||
         state != 0;
}

static void tw_start_run(tw_gpu* gpu, const tw_launch_run* run) {
  const int suits_graph = run->count > 1 && !tw_is_captured(gpu);
  tw_launch_run* known = suits_graph ? tw_find_run(gpu->queue, run) : NULL;
  ++gpu->queue->flushes;
  if (!known) {
    tw_start_each(gpu, run);
    if (suits_graph) tw_remember_run(gpu, run);
    return;
  }
  known->last_use = gpu->queue->flushes;
  tw_prepare_graph(gpu, known, run);
  if (gpu->status != TW_OK) {
    tw_forget_run(gpu, known);
    return;
  }
  tw_check_driver(gpu, gpu->driver.launch_graph(known->instance, gpu->stream), "start a graph");
}

void tw_open_queue(tw_gpu* gpu) {
  gpu->queue = calloc(1, sizeof *gpu->queue);
  if (tw_check_memory(gpu, gpu->queue) == TW_OK)
    tw_reserve_run(gpu, &gpu->queue->waiting, TW_MOST_LAUNCHES, TW_MOST_WORDS);
}

void tw_queue_launch(tw_gpu* gpu, const tw_launch* launch, uint64_t* arguments) {
  tw_launch_run* run = &gpu->queue->waiting;
  if (run->count == TW_MOST_LAUNCHES || run->word_count + launch->argument_count > TW_MOST_WORDS)
    tw_flush_launches(gpu);
  run->launches[run->count++] = *launch;
  memcpy(&run->words[run->word_count], arguments, launch->argument_count * sizeof *arguments);
  run->word_count += launch->argument_count;
}

void tw_flush_launches(tw_gpu* gpu) {
  tw_launch_run* run = &gpu->queue->waiting;
  if (run->count > 0 && gpu->status == TW_OK) tw_start_run(gpu, run);
  run->count = run->word_count = 0;
}

void tw_close_queue(tw_gpu* gpu) {
  if (!gpu->queue) return;
  tw_forget_run(gpu, &gpu->queue->waiting);
  for (int i = 0; i < TW_KNOWN_RUNS; ++i) tw_forget_run(gpu, &gpu->queue->known[i]);
  free(gpu->queue);
  gpu->queue = NULL;
}
