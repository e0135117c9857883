#include "gpu.h"

#include "launches.h"
#include "runtime/system.h"

static int tw_refuse_gpu(tw_gpu* gpu, int status, const char* format, ...) TW_FORMATS(3, 4);

static int tw_refuse_gpu(tw_gpu* gpu, int status, const char* format, ...) {
  if (gpu->status != TW_OK) return gpu->status;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(gpu->message, sizeof gpu->message, format, arguments);
  va_end(arguments);
  return gpu->status = status;
}

int tw_check_driver(tw_gpu* gpu, int result, const char* action) {
  if (result == 0) return gpu->status;
  const char* reason = NULL;
  if (gpu->driver.error_string(result, &reason) != 0 || !reason) reason = "unknown";
  return tw_refuse_gpu(gpu, result == TW_CUDA_OUT_OF_MEMORY ? TW_NO_MEMORY : TW_DEVICE_FAILED,
                       "the CUDA driver could not %s: %s (error %d)", action, reason, result);
}

int tw_check_memory(tw_gpu* gpu, const void* memory) {
  return memory ? gpu->status
                : tw_refuse_gpu(gpu, TW_NO_MEMORY, "there is not enough memory on the host");
}

/* The driver stays loaded: it has threads of its own. */
static int tw_load_driver(tw_gpu* gpu) {
  void* library = dlopen("libcuda.so.1", TW_RTLD_LAZY | TW_RTLD_NODELETE);
  if (!library) {
    return tw_refuse_gpu(gpu, TW_DEVICE_FAILED,
                         "there is no CUDA driver: libcuda.so.1 cannot be loaded; install NVIDIA's "
                         "driver, or compile the model for a CPU");
  }
#define TW_LOOK_UP(name, symbol, parameters) {#symbol, offsetof(tw_driver, name)},
  static const struct {
    const char* symbol;
    size_t offset;
  } functions[] = {TW_DRIVER_FUNCTIONS(TW_LOOK_UP)};
  for (size_t i = 0; i < sizeof functions / sizeof *functions; ++i) {
    const void* address = dlsym(library, functions[i].symbol);
    if (!address) {
      return tw_refuse_gpu(gpu, TW_DEVICE_FAILED,
                           "the CUDA driver lacks %s; install one for CUDA 11 or later",
                           functions[i].symbol);
    }
    memcpy((char*)&gpu->driver + functions[i].offset, (const void*)&address, sizeof address);
  }
  return TW_OK;
}

static int tw_choose_device(tw_gpu* gpu) {
  const int result = gpu->driver.init(0);
  if (result == TW_CUDA_NO_DEVICE) {
    return tw_refuse_gpu(gpu, TW_DEVICE_FAILED,
                         "the CUDA driver finds no device; check CUDA_VISIBLE_DEVICES, or compile "
                         "the model for a CPU");
  }
  void* current = NULL;
  if (tw_check_driver(gpu, result, "start") ||
      tw_check_driver(gpu, gpu->driver.current_context(&current), "tell the current context"))
    return gpu->status;
  return tw_check_driver(
      gpu,
      current ? gpu->driver.current_device(&gpu->device) : gpu->driver.get_device(&gpu->device, 0),
      "find a device");
}

static int tw_check_capability(tw_gpu* gpu, int needed) {
  const char* const action = "describe the device";
  int major = 0;
  int minor = 0;
  tw_check_driver(gpu, gpu->driver.device_name(gpu->name, sizeof gpu->name, gpu->device), action);
  tw_check_driver(gpu, gpu->driver.device_attribute(&major, TW_CUDA_MAJOR, gpu->device), action);
  tw_check_driver(gpu, gpu->driver.device_attribute(&minor, TW_CUDA_MINOR, gpu->device), action);
  tw_check_driver(
      gpu,
      gpu->driver.device_attribute(&gpu->multiprocessors, TW_CUDA_MULTIPROCESSORS, gpu->device),
      action);
  gpu->compute_capability = 10 * major + minor;
  if (gpu->compute_capability >= needed) return gpu->status;
  return tw_refuse_gpu(
      gpu, TW_DEVICE_FAILED,
      "this code needs sm_%d, but the %s is sm_%d%d; compile the model with a lower --target",
      needed, gpu->name, major, minor);
}

static void tw_load_module(tw_gpu* gpu, const char* ptx, int64_t entry_count) {
  tw_module* module = gpu->module;
  module->entries = calloc(entry_count + 1, sizeof(tw_entry));
  if (tw_check_memory(gpu, module->entries) == TW_OK)
    tw_check_driver(gpu, gpu->driver.load_module(&module->handle, ptx), "load a kernel");
}

static void tw_declare_entry(tw_gpu* gpu, int64_t number, const char* name, int64_t shared_bytes) {
  if (gpu->status != TW_OK) return;
  tw_entry* entry = &gpu->module->entries[number];
  entry->shared_bytes = shared_bytes;
  if (tw_check_driver(gpu, gpu->driver.get_function(&entry->function, gpu->module->handle, name),
                      "find a kernel") ||
      shared_bytes == 0)
    return;
  tw_check_driver(gpu,
                  gpu->driver.set_function_attribute(entry->function, TW_CUDA_MOST_SHARED_BYTES,
                                                     (int)shared_bytes),
                  "give a kernel its shared memory");
}

static void tw_launch_grid(tw_gpu* gpu, int64_t entry, int64_t blocks, int64_t threads,
                           uint64_t* arguments, int64_t count) {
  if (gpu->status != TW_OK || blocks <= 0) return;
  if (blocks > INT32_MAX) {
    tw_refuse_gpu(gpu, TW_NO_MEMORY,
                  "these sizes need %lld blocks, which is more than a grid has; use smaller inputs",
                  (long long)blocks);
    return;
  }
  arguments[0] = gpu->failed_check - offsetof(tw_team, failed_check);
  const tw_launch launch = {&gpu->module->entries[entry], blocks, threads, count};
  (gpu->queue ? tw_queue_launch : tw_start_launch)(gpu, &launch, arguments);
}

int tw_open_gpu(tw_gpu* gpu, int compute_capability) {
  gpu->load = tw_load_module;
  gpu->declare = tw_declare_entry;
  gpu->launch = tw_launch_grid;
  if (tw_load_driver(gpu) || tw_choose_device(gpu) || tw_check_capability(gpu, compute_capability))
    return gpu->status;
  void* context = NULL;
  if (tw_check_driver(gpu, gpu->driver.retain_context(&context, gpu->device), "open the device"))
    return gpu->status;
  gpu->context = context;
  return tw_enter_gpu(gpu);
}

int tw_enter_gpu(tw_gpu* gpu) {
  return tw_check_driver(gpu, gpu->driver.push_context(gpu->context), "enter its context");
}

int tw_leave_gpu(tw_gpu* gpu) {
  void* context = NULL;
  return tw_check_driver(gpu, gpu->driver.pop_context(&context), "leave its context");
}

int tw_wait_for_gpu(tw_gpu* gpu) {
  return tw_check_driver(gpu, gpu->driver.synchronize(tw_stream(gpu)), "finish its work");
}

void* tw_stream(tw_gpu* gpu) {
  if (gpu->queue) tw_flush_launches(gpu);
  return gpu->stream;
}

int tw_load_kernel(tw_gpu* gpu, tw_kernel* kernel, tw_module* module) {
  gpu->module = module;
  kernel(NULL, NULL, NULL, (tw_team*)gpu);
  return gpu->status;
}

int tw_unload_kernel(tw_gpu* gpu, tw_module* module) {
  if (module->handle)
    tw_check_driver(gpu, gpu->driver.unload_module(module->handle), "unload a kernel");
  free(module->entries);
  *module = (tw_module){0};
  return gpu->status;
}

void tw_close_gpu(tw_gpu* gpu) {
  if (gpu->context)
    tw_check_driver(gpu, gpu->driver.release_context(gpu->device), "close the device");
  gpu->context = NULL;
}
