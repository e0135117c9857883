// The driver's interface, for one device.
//
// Work is done when it is asked for, but as with a GPU, a kernel's fault shows only in a later call
// and then stays, and an asynchronous download arrives only when its stream is waited for. An
// error's string says what the fault was. CUDA_VISIBLE_DEVICES can hide the device, and
// SIMULATED_COMPUTE_CAPABILITY=75 makes it an older one.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "tests/simulator/fault.h"
#include "tests/simulator/machine.h"

namespace simulator {
namespace {

using Clock = std::chrono::steady_clock;

/// Objects that the caller knows by their addresses.
template <typename Object>
class Handles {
 public:
  void* add(Object object) {
    auto owned = std::make_unique<Object>(std::move(object));
    void* handle = owned.get();
    objects_.emplace(handle, std::move(owned));
    return handle;
  }
  Object& operator[](void* handle) {
    if (!objects_.contains(handle)) throw Fault(kInvalidHandle, "invalid resource handle");
    return *objects_.at(handle);
  }
  void remove(void* handle) {
    (*this)[handle];
    objects_.erase(handle);
  }

 private:
  std::map<void*, std::unique_ptr<Object>> objects_;
};

/// The downloads that are on their way.
using Stream = std::vector<std::pair<void*, std::vector<std::byte>>>;

struct Context {
  GlobalMemory memory;
  Handles<std::vector<Kernel>> modules;
  Handles<std::optional<Clock::time_point>> events;
  Handles<Stream> streams;
  Stream default_stream;
  std::optional<Fault> fault;

  Stream& stream(void* handle) { return handle == nullptr ? default_stream : streams[handle]; }
};

struct Driver {
  std::mutex turn;
  bool is_started = false;
  int users = 0;
  std::optional<Context> context;
};

Driver& driver() {
  static auto* const only = new Driver;  // Libraries may still call it while the process ends.
  return *only;
}

thread_local std::vector<void*> current_contexts;
thread_local std::optional<Fault> last_fault;

int compute_capability() {
  const char* given = std::getenv("SIMULATED_COMPUTE_CAPABILITY");
  return given != nullptr ? static_cast<int>(std::strtol(given, nullptr, 10)) : 121;
}

template <typename Body>
int guarded(const Body& body) {
  const std::scoped_lock lock(driver().turn);
  try {
    body();
    return kSuccess;
  } catch (const Fault& fault) {
    last_fault = fault;
  } catch (const std::bad_alloc&) {
    last_fault = Fault(kOutOfMemory, "out of memory");
  } catch (const std::exception& error) {
    last_fault = Fault(kInvalidValue, error.what());
  }
  return last_fault->result;
}

template <typename Body>
int on_device(int device, const Body& body) {
  return guarded([&] {
    if (!driver().is_started) throw Fault(kNotInitialized, "initialization error");
    if (device != 0) throw Fault(kInvalidDevice, "invalid device ordinal");
    body();
  });
}

template <typename Body>
int in_context(const Body& body) {
  return on_device(0, [&] {
    std::optional<Context>& context = driver().context;
    if (!context || current_contexts.empty())
      throw Fault(kInvalidContext, "invalid device context");
    if (context->fault) throw Fault(*context->fault);
    body(*context);
  });
}

std::byte* checked(Context& context, uint64_t address, size_t bytes, void* stream) {
  context.stream(stream);
  try {
    return bytes == 0 ? nullptr : context.memory.at(address, bytes);
  } catch (const Fault& fault) {
    throw Fault(kInvalidValue, fault.what());
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage): the names are NVIDIA's.
#pragma GCC visibility push(default)
extern "C" {

int cuInit(unsigned /*flags*/) {
  return guarded([] {
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    if (visible != nullptr && visible[0] != '0')
      throw Fault(kNoDevice, "no CUDA-capable device is detected");
    driver().is_started = true;
  });
}

int cuGetErrorString(int result, const char** text) {
  *text = last_fault && last_fault->result == result ? last_fault->what() : nullptr;
  return *text != nullptr ? kSuccess : kInvalidValue;
}

int cuDeviceGet(int* device, int ordinal) {
  return on_device(ordinal, [&] { *device = 0; });
}

int cuDeviceGetName(char* name, int size, int device) {
  return on_device(device, [&] { std::snprintf(name, size, "PTX simulator"); });
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  return on_device(device, [&] {
    if (attribute != 75 && attribute != 76)
      throw Fault(kInvalidValue, "only the compute capability is known");
    *value = attribute == 75 ? compute_capability() / 10 : compute_capability() % 10;
  });
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  return on_device(device, [&] {
    if (driver().users++ == 0) driver().context.emplace();
    *context = &driver().context;
  });
}

int cuDevicePrimaryCtxRelease_v2(int device) {
  return on_device(device, [] {
    if (driver().users == 0) throw Fault(kInvalidContext, "the context is not retained");
    if (--driver().users == 0) driver().context.reset();
  });
}

int cuCtxGetCurrent(void** context) {
  return on_device(
      0, [&] { *context = current_contexts.empty() ? nullptr : current_contexts.back(); });
}

int cuCtxGetDevice(int* device) {
  return in_context([&](Context&) { *device = 0; });
}

int cuCtxPushCurrent_v2(void* context) {
  return on_device(0, [&] {
    if (context != &driver().context || driver().users == 0)
      throw Fault(kInvalidContext, "invalid device context");
    current_contexts.push_back(context);
  });
}

int cuCtxPopCurrent_v2(void** context) {
  return on_device(0, [&] {
    if (current_contexts.empty()) throw Fault(kInvalidContext, "no context is current");
    if (context != nullptr) *context = current_contexts.back();
    current_contexts.pop_back();
  });
}

int cuModuleLoadData(void** module, const void* image) {
  return in_context([&](Context& context) {
    ModuleText text = parse_ptx(static_cast<const char*>(image));
    if (text.target > compute_capability())
      throw Fault(kInvalidPtx, "the PTX is for a later device");
    std::vector<Kernel> kernels;
    kernels.reserve(text.entries.size());
    for (Entry& entry : text.entries) kernels.push_back(translate(std::move(entry)));
    *module = context.modules.add(std::move(kernels));
  });
}

int cuModuleUnload(void* module) {
  return in_context([&](Context& context) { context.modules.remove(module); });
}

int cuModuleGetFunction(void** function, void* module, const char* name) {
  return in_context([&](Context& context) {
    std::vector<Kernel>& kernels = context.modules[module];
    const auto found =
        std::ranges::find(kernels, name, [](const Kernel& each) { return each.text.name; });
    if (found == kernels.end()) throw Fault(kNotFound, "named symbol not found");
    *function = &*found;
  });
}

int cuLaunchKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   void* stream, void** arguments, void** extra) {
  return in_context([&](Context& context) {
    context.stream(stream);
    if (shared_bytes != 0 || extra != nullptr)
      throw Fault(kInvalidValue, "dynamic shared memory and packed arguments are not known");
    try {
      launch(*static_cast<const Kernel*>(function), {grid_x, grid_y, grid_z},
             {block_x, block_y, block_z}, arguments, context.memory);
    } catch (const Fault& fault) {
      if (fault.result == kInvalidValue) throw;
      context.fault = fault;
    }
  });
}

int cuMemAlloc_v2(uint64_t* address, size_t bytes) {
  return in_context([&](Context& context) { *address = context.memory.allocate(bytes); });
}

int cuMemFree_v2(uint64_t address) {
  return in_context([&](Context& context) { context.memory.free(address); });
}

int cuMemGetInfo_v2(size_t* free, size_t* total) {
  return in_context([&](Context& context) {
    *total = GlobalMemory::kCapacity;
    *free = *total - context.memory.bytes_in_use();
  });
}

int cuMemcpyHtoDAsync_v2(uint64_t to, const void* from, size_t bytes, void* stream) {
  return in_context([&](Context& context) {
    std::copy_n(static_cast<const std::byte*>(from), bytes, checked(context, to, bytes, stream));
  });
}

int cuMemcpyDtoHAsync_v2(void* to, uint64_t from, size_t bytes, void* stream) {
  return in_context([&](Context& context) {
    const std::byte* data = checked(context, from, bytes, stream);
    context.stream(stream).emplace_back(to, std::vector(data, data + bytes));
  });
}

int cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t bytes, void* stream) {
  return in_context([&](Context& context) {
    std::copy_n(checked(context, from, bytes, stream), bytes, checked(context, to, bytes, stream));
  });
}

int cuMemsetD8Async(uint64_t to, unsigned char value, size_t bytes, void* stream) {
  return in_context([&](Context& context) {
    std::fill_n(checked(context, to, bytes, stream), bytes, std::byte{value});
  });
}

int cuPointerGetAttribute(void* value, int attribute, uint64_t address) {
  return on_device(0, [&] {
    constexpr int kMemoryType = 2;
    constexpr int kDeviceOrdinal = 9;
    const std::optional<Context>& context = driver().context;
    if (!context || !context->memory.has(address) ||
        (attribute != kMemoryType && attribute != kDeviceOrdinal))
      throw Fault(kInvalidValue, "invalid argument");
    *static_cast<int*>(value) = attribute == kMemoryType ? 2 : 0;
  });
}

int cuStreamCreate(void** stream, unsigned /*flags*/) {
  return in_context([&](Context& context) { *stream = context.streams.add({}); });
}

int cuStreamDestroy_v2(void* stream) {
  return in_context([&](Context& context) { context.streams.remove(stream); });
}

int cuStreamSynchronize(void* stream) {
  return in_context([&](Context& context) {
    for (const auto& [to, data] : std::exchange(context.stream(stream), {}))
      std::ranges::copy(data, static_cast<std::byte*>(to));
  });
}

int cuEventCreate(void** event, unsigned /*flags*/) {
  return in_context([&](Context& context) { *event = context.events.add({}); });
}

int cuEventDestroy_v2(void* event) {
  return in_context([&](Context& context) { context.events.remove(event); });
}

int cuEventRecord(void* event, void* stream) {
  return in_context([&](Context& context) {
    context.stream(stream);
    context.events[event] = Clock::now();
  });
}

/// This is the time that simulating took, and says nothing about any GPU.
int cuEventElapsedTime(float* milliseconds, void* start, void* end) {
  return in_context([&](Context& context) {
    const auto from = context.events[start];
    const auto to = context.events[end];
    if (!from || !to) throw Fault(kInvalidHandle, "an event was never recorded");
    *milliseconds = std::chrono::duration<float, std::milli>(*to - *from).count();
  });
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

}  // namespace simulator
