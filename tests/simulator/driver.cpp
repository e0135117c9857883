// The driver's interface for one device, its modules and its memory; queue_calls.cpp has the rest.
//
// As with a GPU, a kernel's fault shows only in a later call, and then stays. An error's string
// says what the fault was. CUDA_VISIBLE_DEVICES can hide the device, and
// SIMULATED_COMPUTE_CAPABILITY=75 makes it an older one.

#include <cstdio>

#include "tests/simulator/context.h"

namespace simulator {
namespace {

constexpr int kMultiprocessors = 48;

size_t most_shared_bytes() {
  const std::map<int, size_t> known{{75, 64}, {80, 163}, {90, 227}, {100, 227}};
  const auto found = known.find(compute_capability());
  return (found != known.end() ? found->second : 99) << 10U;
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
    const std::map<int, int> known{
        {16, kMultiprocessors}, {75, compute_capability() / 10}, {76, compute_capability() % 10}};
    if (!known.contains(attribute)) throw Fault(kInvalidValue, "that attribute is not known");
    *value = known.at(attribute);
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
  return in_context([&](Context& context) {
    context.wait_for_all();
    context.modules.remove(module);
  });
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

int cuFuncSetAttribute(void* function, int attribute, int value) {
  return in_context([&](Context&) {
    constexpr int kMostDynamicSharedBytes = 8;
    Kernel& kernel = *static_cast<Kernel*>(function);
    if (attribute != kMostDynamicSharedBytes || value < 0 ||
        kernel.static_bytes + value > most_shared_bytes())
      throw Fault(kInvalidValue, "the device has not that much shared memory");
    kernel.most_dynamic_bytes = value;
  });
}

int cuMemAlloc_v2(uint64_t* address, size_t bytes) {
  return in_context([&](Context& context) { *address = context.memory.allocate(bytes); });
}

int cuMemFree_v2(uint64_t address) {
  return in_context([&](Context& context) {
    context.wait_for_all();
    context.memory.free(address);
  });
}

int cuMemGetInfo_v2(size_t* free, size_t* total) {
  return in_context([&](Context& context) {
    *total = GlobalMemory::kCapacity;
    *free = *total - context.memory.bytes_in_use();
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

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

}  // namespace simulator
