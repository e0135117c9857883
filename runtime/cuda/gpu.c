#include "gpu.h"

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
  if (10 * major + minor >= needed) return gpu->status;
  return tw_refuse_gpu(
      gpu, TW_DEVICE_FAILED,
      "this code needs sm_%d, but the %s is sm_%d%d; compile the model with a lower --target",
      needed, gpu->name, major, minor);
}

static void tw_launch_grid(tw_gpu* gpu, const char* ptx, const char* entry, int64_t blocks,
                           int64_t threads, uint64_t* arguments, int64_t count) {
  if (gpu->status != TW_OK) return;
  if (!*gpu->module &&
      tw_check_driver(gpu, gpu->driver.load_module(gpu->module, ptx), "load a kernel"))
    return;
  if (blocks <= 0) return;
  if (blocks > INT32_MAX) {
    tw_refuse_gpu(gpu, TW_NO_MEMORY,
                  "these sizes need %lld blocks, which is more than a grid has; use smaller inputs",
                  (long long)blocks);
    return;
  }
  void* function = NULL;
  if (tw_check_driver(gpu, gpu->driver.get_function(&function, *gpu->module, entry),
                      "find a kernel"))
    return;
  void* addresses[TW_MOST_GPU_ARGUMENTS];
  for (int64_t i = 0; i < count; ++i) addresses[i] = &arguments[i];
  arguments[0] = gpu->failed_check - offsetof(tw_team, failed_check);
  tw_check_driver(gpu,
                  gpu->driver.launch(function, (unsigned)blocks, 1, 1, (unsigned)threads, 1, 1, 0,
                                     gpu->stream, addresses, NULL),
                  "start a kernel");
}

int tw_open_gpu(tw_gpu* gpu, int compute_capability) {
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
  return tw_check_driver(gpu, gpu->driver.synchronize(gpu->stream), "finish its work");
}

int tw_load_kernel(tw_gpu* gpu, tw_kernel* kernel, void** module) {
  gpu->module = module;
  kernel(NULL, NULL, NULL, (tw_team*)gpu);
  return gpu->status;
}

void tw_close_gpu(tw_gpu* gpu) {
  if (gpu->context)
    tw_check_driver(gpu, gpu->driver.release_context(gpu->device), "close the device");
  gpu->context = NULL;
}
