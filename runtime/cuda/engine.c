/* Runs a model's steps on a GPU. One arena there mirrors the context's workspace, offset for
   offset; of the workspace itself, only the outputs that the context owns are ever touched. A
   tensor of the caller's is used in place if it is on the device and aligned. Any other goes
   through its home in the arena. */
#include "gpu.h"
#include "launches.h"
#include "runtime/context.h"
#include "runtime/system.h"

enum {
  TW_IN_PLACE_ALIGNMENT = 16,
  TW_DEVICE_CUDA = 2,
  TW_DEVICE_PINNED = 3,
  TW_DEVICE_MANAGED = 13
};
enum tw_route { TW_THROUGH_HOST, TW_THROUGH_COPY, TW_IN_PLACE };

typedef struct tw_cuda {
  tw_gpu gpu;
  uint64_t weights;
  uint64_t arena;
  int64_t arena_bytes;
  /* One word for each step, on the device and as last read. */
  uint64_t failed_checks;
  int64_t* failures;
  tw_module* modules;
  char* routes;  /* For each port. */
  int must_wait; /* Whether the running call has used host memory. */
} tw_cuda;

static tw_cuda* tw_state(const tw_context* context) { return context->engine_state; }

tw_gpu* tw_gpu_of(tw_context* context) { return &tw_state(context)->gpu; }

static int tw_pass_on(tw_context* context) {
  const tw_gpu* gpu = tw_gpu_of(context);
  return gpu->status == TW_OK ? TW_OK : tw_fail(context, gpu->status, "%s", gpu->message);
}

static int tw_allocate_on(tw_gpu* gpu, uint64_t* memory, int64_t bytes, const char* action) {
  return gpu->status
             ? gpu->status
             : tw_check_driver(gpu, gpu->driver.allocate(memory, (size_t)bytes + 1), action);
}

/* Freeing waits for the device, which must first be given the launches that use the memory. */
static void tw_free_on(tw_gpu* gpu, uint64_t* memory) {
  tw_stream(gpu);
  if (*memory) tw_check_driver(gpu, gpu->driver.free(*memory), "free memory");
  *memory = 0;
}

/* Grows the arena if it has no room for `bytes`. The first `kept` stay. */
static int tw_reserve_arena(tw_context* context, int64_t bytes, int64_t kept) {
  tw_cuda* cuda = tw_state(context);
  tw_gpu* gpu = &cuda->gpu;
  if (cuda->arena && bytes <= cuda->arena_bytes) return gpu->status;
  if (tw_wait_for_gpu(gpu)) return gpu->status;
  if (kept == 0) tw_free_on(gpu, &cuda->arena); /* The two need not fit at once. */
  uint64_t larger = 0;
  if (tw_allocate_on(gpu, &larger, bytes, "allocate the workspace")) return gpu->status;
  if (kept > 0) {
    tw_check_driver(gpu, gpu->driver.copy(larger, cuda->arena, (size_t)kept, tw_stream(gpu)),
                    "move the workspace");
    tw_wait_for_gpu(gpu);
    tw_free_on(gpu, &cuda->arena);
  }
  cuda->arena = larger;
  cuda->arena_bytes = bytes;
  return gpu->status;
}

static int tw_upload_model(tw_context* context) {
  tw_cuda* cuda = tw_state(context);
  tw_gpu* gpu = &cuda->gpu;
  const tw_model* model = context->model;
  const tw_totals* totals = model->totals;
  tw_open_queue(gpu);
  for (int64_t i = 0; i < totals->kernel_count; ++i)
    tw_load_kernel(gpu, model->kernels[i], &cuda->modules[i]);
  tw_allocate_on(gpu, &cuda->failed_checks, totals->step_count * (int64_t)sizeof(int64_t),
                 "allocate memory");
  if (tw_allocate_on(gpu, &cuda->weights, totals->weight_bytes, "allocate the weights"))
    return gpu->status;
  tw_check_driver(gpu,
                  gpu->driver.upload(cuda->weights, model->weights, (size_t)totals->weight_bytes,
                                     tw_stream(gpu)),
                  "upload the weights");
  tw_reserve_arena(context, totals->first_workspace_bytes, 0);
  return tw_wait_for_gpu(gpu);
}

static int tw_cuda_open(tw_context* context) {
  const tw_totals* totals = context->model->totals;
  tw_cuda* cuda = context->engine_state = calloc(1, sizeof *cuda);
  if (cuda) {
    cuda->failures = calloc(totals->step_count + 1, sizeof(int64_t));
    cuda->modules = calloc(totals->kernel_count + 1, sizeof(tw_module));
    cuda->routes = calloc(totals->input_count + totals->output_count + 1, 1);
  }
  if (!cuda || !cuda->failures || !cuda->modules || !cuda->routes) {
    return tw_fail(context, TW_NO_MEMORY, "there is not enough memory for a context");
  }
  int status = tw_reserve_workspace(context, totals->first_workspace_bytes, 0, 0);
  if (status == TW_OK && tw_open_gpu(&cuda->gpu, (int)totals->compute_capability) == TW_OK) {
    if (tw_upload_model(context) == TW_OK) status = tw_open_variables(context);
    tw_leave_gpu(&cuda->gpu);
  }
  return status == TW_OK ? tw_pass_on(context) : status;
}

static void tw_cuda_close(tw_context* context) {
  tw_cuda* cuda = tw_state(context);
  if (!cuda) return;
  tw_gpu* gpu = &cuda->gpu;
  gpu->status = TW_OK;
  if (gpu->context && tw_enter_gpu(gpu) == TW_OK) {
    /* Freeing waits for the device. The caller's stream may be gone already. */
    tw_close_variables(context);
    tw_free_on(gpu, &cuda->arena);
    tw_free_on(gpu, &cuda->weights);
    tw_free_on(gpu, &cuda->failed_checks);
    tw_close_queue(gpu);
    for (int64_t i = 0; i < context->model->totals->kernel_count; ++i)
      tw_unload_kernel(gpu, &cuda->modules[i]);
    tw_leave_gpu(gpu);
  }
  tw_close_gpu(gpu);
  free(cuda->routes);
  free(cuda->modules);
  free(cuda->failures);
  free(cuda);
}

static int tw_is_on_device(tw_gpu* gpu, const void* data) {
  unsigned type = 0;
  const int result = gpu->driver.pointer_attribute(&type, TW_CUDA_MEMORY_TYPE, (uintptr_t)data);
  if (result == TW_CUDA_INVALID_VALUE) return 0; /* Memory that CUDA has never heard of. */
  return tw_check_driver(gpu, result, "describe a pointer") == TW_OK && type != TW_CUDA_HOST_MEMORY;
}

static int tw_cuda_check_device(tw_context* context, const char* label, const tw_tensor* tensor) {
  const int type = tensor->device_type;
  if (type == TW_DEVICE_CPU || type == TW_DEVICE_PINNED || type == TW_DEVICE_MANAGED) return TW_OK;
  if (type != TW_DEVICE_CUDA) {
    return tw_fail(context, TW_BAD_ARGUMENT,
                   "%s is on device type %d, but this library takes kDLCPU or kDLCUDA", label,
                   type);
  }
  int is_empty = !tensor->data;
  for (int32_t axis = 0; tensor->shape && axis < tensor->ndim; ++axis)
    is_empty |= tensor->shape[axis] == 0;
  if (is_empty || tw_is_on_device(tw_gpu_of(context), tensor->data)) return TW_OK;
  return tw_fail(context, TW_BAD_ARGUMENT,
                 "%s is marked kDLCUDA, but its data is not device memory", label);
}

static uint64_t tw_home_on_device(const tw_context* context, int64_t port) {
  return tw_state(context)->arena + (uint64_t)context->values[context->model->ports[port].home];
}

static int tw_route_port(tw_context* context, int64_t port) {
  tw_cuda* cuda = tw_state(context);
  tw_gpu* gpu = &cuda->gpu;
  const tw_port* row = &context->model->ports[port];
  const uintptr_t data = (uintptr_t)context->ports[port];
  const size_t bytes = (size_t)context->values[row->bytes];
  const int is_input = port < context->model->totals->input_count;
  cuda->routes[port] = TW_THROUGH_HOST;
  if (bytes == 0) return TW_OK;
  if (!data || !tw_is_on_device(gpu, context->ports[port])) {
    cuda->must_wait = 1;
    if (is_input)
      tw_check_driver(gpu,
                      gpu->driver.upload(tw_home_on_device(context, port), context->ports[port],
                                         bytes, tw_stream(gpu)),
                      "upload an input");
    return tw_pass_on(context);
  }
  int device = gpu->device;
  tw_check_driver(gpu, gpu->driver.pointer_attribute(&device, TW_CUDA_DEVICE_ORDINAL, data),
                  "describe a pointer");
  if (device != gpu->device) {
    return tw_fail(context, TW_BAD_ARGUMENT,
                   "%s is on CUDA device %d, but the context was created on device %d; move it",
                   context->model->text + row->label, device, gpu->device);
  }
  cuda->routes[port] = data % TW_IN_PLACE_ALIGNMENT == 0 ? TW_IN_PLACE : TW_THROUGH_COPY;
  if (is_input && cuda->routes[port] == TW_THROUGH_COPY) {
    tw_check_driver(gpu,
                    gpu->driver.copy(tw_home_on_device(context, port), data, bytes, tw_stream(gpu)),
                    "copy an input");
  }
  return tw_pass_on(context);
}

static int tw_cuda_begin_call(tw_context* context) {
  tw_cuda* cuda = tw_state(context);
  cuda->gpu.status = TW_OK;
  cuda->must_wait = 0;
  tw_enter_gpu(&cuda->gpu);
  return tw_pass_on(context);
}

static int tw_cuda_begin_phase(tw_context* context) {
  tw_cuda* cuda = tw_state(context);
  tw_gpu* gpu = &cuda->gpu;
  const tw_model* model = context->model;
  const tw_totals* totals = model->totals;
  const tw_phase* phase = context->phase;
  if (phase == model->phases && totals->has_checks) {
    tw_check_driver(gpu,
                    gpu->driver.fill(cuda->failed_checks, 0, totals->step_count * sizeof(int64_t),
                                     tw_stream(gpu)),
                    "clear memory");
  }
  tw_reserve_arena(context, context->values[phase->workspace_bytes],
                   context->values[phase->floor_bytes]);
  int status = tw_pass_on(context);
  for (int64_t i = 0; status == TW_OK && i < phase->port_count; ++i)
    status = tw_route_port(context, model->lists[phase->ports + i]);
  return status;
}

/* NOLINTBEGIN(performance-no-int-to-ptr): a kernel's host code passes these on, and reads none. */
static char* tw_cuda_base(const tw_context* context, int64_t base) {
  const tw_cuda* cuda = tw_state(context);
  if (base < 0) return (char*)(uintptr_t)(base == TW_WEIGHTS ? cuda->weights : cuda->arena);
  return cuda->routes[base] == TW_IN_PLACE ? context->ports[base]
                                           : (char*)(uintptr_t)tw_home_on_device(context, base);
}

/* A failure is not noted, because the caller may try again with less. */
static tw_block tw_cuda_allocate(tw_context* context, int64_t bytes) {
  uint64_t address = 0;
  if (tw_gpu_of(context)->driver.allocate(&address, (size_t)bytes + TW_ALIGNMENT) != 0)
    return (tw_block){0};
  return (tw_block){(char*)(uintptr_t)address, bytes};
}
/* NOLINTEND(performance-no-int-to-ptr) */

/* NOLINTNEXTLINE(readability-non-const-parameter): the engine's type decides. */
static void tw_cuda_release(tw_context* context, char* data) {
  uint64_t address = (uintptr_t)data;
  tw_free_on(tw_gpu_of(context), &address);
}

static int tw_cuda_copy(tw_context* context, char* to, const char* from, int64_t bytes) {
  tw_gpu* gpu = tw_gpu_of(context);
  tw_check_driver(gpu,
                  gpu->driver.copy((uintptr_t)to, (uintptr_t)from, (size_t)bytes, tw_stream(gpu)),
                  "move a variable");
  return tw_pass_on(context);
}

static int tw_cuda_run(tw_context* context, const tw_step* step, const int64_t* sizes,
                       char* scratch) {
  tw_cuda* cuda = tw_state(context);
  cuda->gpu.module = &cuda->modules[step->kernel];
  cuda->gpu.failed_check =
      cuda->failed_checks + (uint64_t)(step - context->model->steps) * sizeof(int64_t);
  context->model->kernels[step->kernel](context->arguments, sizes, scratch, (tw_team*)&cuda->gpu);
  return tw_pass_on(context);
}

/* Waits for the steps so far. Those after a failed check have run too, inside their buffers. */
static int tw_collect(tw_context* context) {
  tw_cuda* cuda = tw_state(context);
  tw_gpu* gpu = &cuda->gpu;
  const tw_model* model = context->model;
  const int64_t steps = model->totals->has_checks ? model->totals->step_count : 0;
  if (steps > 0)
    tw_check_driver(gpu,
                    gpu->driver.download(cuda->failures, cuda->failed_checks,
                                         steps * sizeof(int64_t), tw_stream(gpu)),
                    "finish its work");
  if (tw_wait_for_gpu(gpu)) return tw_pass_on(context);
  for (int64_t i = 0; i < steps; ++i) {
    if (cuda->failures[i] != 0)
      return tw_report_check(context, &model->steps[i], cuda->failures[i]);
  }
  return TW_OK;
}

static int tw_cuda_read(tw_context* context, void* to, const void* address, int64_t bytes) {
  tw_gpu* gpu = tw_gpu_of(context);
  tw_check_driver(gpu, gpu->driver.download(to, (uintptr_t)address, (size_t)bytes, tw_stream(gpu)),
                  "finish its work");
  return tw_collect(context);
}

static void tw_deliver_output(tw_context* context, int64_t port) {
  tw_cuda* cuda = tw_state(context);
  tw_gpu* gpu = &cuda->gpu;
  const tw_port* row = &context->model->ports[port];
  const size_t bytes = (size_t)context->values[row->bytes];
  if (bytes == 0 || cuda->routes[port] == TW_IN_PLACE) return;
  char* to =
      context->ports[port] ? context->ports[port] : context->workspace + context->values[row->home];
  const uint64_t from = tw_home_on_device(context, port);
  tw_check_driver(gpu,
                  cuda->routes[port] == TW_THROUGH_HOST
                      ? gpu->driver.download(to, from, bytes, tw_stream(gpu))
                      : gpu->driver.copy((uintptr_t)to, from, bytes, tw_stream(gpu)),
                  "deliver an output");
}

static int tw_cuda_end_call(tw_context* context, int status) {
  tw_cuda* cuda = tw_state(context);
  const tw_totals* totals = context->model->totals;
  tw_flush_launches(&cuda->gpu);
  if (status == TW_OK) {
    for (int64_t i = 0; i < totals->output_count; ++i)
      tw_deliver_output(context, totals->input_count + i);
    if (cuda->must_wait || totals->has_checks) status = tw_collect(context);
  } else if (cuda->must_wait) {
    tw_wait_for_gpu(&cuda->gpu); /* The caller may now free what is still being uploaded. */
  }
  tw_leave_gpu(&cuda->gpu);
  return status == TW_OK ? tw_pass_on(context) : status;
}

int tw_synchronize(tw_context* context) {
  if (!context) return TW_BAD_ARGUMENT;
  if (tw_cuda_begin_call(context) == TW_OK) {
    tw_wait_for_gpu(tw_gpu_of(context));
    tw_leave_gpu(tw_gpu_of(context));
  }
  return tw_pass_on(context);
}

/* The arena passes from one stream to the next only when the first is done with it. */
int tw_set_stream(tw_context* context, void* stream) {
  if (!context) return TW_BAD_ARGUMENT;
  if (stream == tw_gpu_of(context)->stream) return TW_OK;
  const int status = tw_synchronize(context);
  tw_gpu_of(context)->stream = stream;
  return status;
}

const tw_engine* tw_cuda_engine(void) {
  static const tw_engine engine = {.open = tw_cuda_open,
                                   .close = tw_cuda_close,
                                   .begin_call = tw_cuda_begin_call,
                                   .check_device = tw_cuda_check_device,
                                   .begin_phase = tw_cuda_begin_phase,
                                   .base = tw_cuda_base,
                                   .run = tw_cuda_run,
                                   .read = tw_cuda_read,
                                   .allocate = tw_cuda_allocate,
                                   .release = tw_cuda_release,
                                   .copy = tw_cuda_copy,
                                   .end_call = tw_cuda_end_call};
  return &engine;
}
