#include "codegen/gpu/device.h"

#include <bit>

#include "ir/error.h"

namespace tilewright::gpu {
namespace {

uint64_t address_of(const char* memory) { return std::bit_cast<uint64_t>(memory); }

void throw_failure(tw_gpu& gpu) {
  if (std::exchange(gpu.status, TW_OK) != TW_OK) throw UserError(gpu.message);
}

}  // namespace

EventClock::EventClock(tw_gpu& gpu, size_t marks) : gpu_(gpu), events_(marks) {}

EventClock::~EventClock() {
  if (gpu_.driver.push_context(gpu_.context) != 0) return;
  for (void* event : events_) {
    if (event != nullptr) tw_check_driver(&gpu_, gpu_.driver.destroy_event(event), "free an event");
  }
  tw_leave_gpu(&gpu_);
}

void EventClock::mark(size_t position) {
  // All at once, so that making them is not timed.
  for (size_t i = events_.front() == nullptr ? 0 : events_.size(); i < events_.size(); ++i) {
    tw_check_driver(&gpu_, gpu_.driver.create_event(&events_[i], 0), "make an event");
  }
  tw_check_driver(&gpu_, gpu_.driver.record_event(events_.at(position), tw_stream(&gpu_)),
                  "record an event");
  last_mark_ = position;
}

std::vector<double> EventClock::intervals() {
  std::vector<double> seconds;
  if (tw_enter_gpu(&gpu_) == TW_OK) {
    tw_wait_for_gpu(&gpu_);
    for (size_t i = 1; i <= last_mark_; ++i) {
      float milliseconds = 0;
      tw_check_driver(&gpu_, gpu_.driver.elapsed_time(&milliseconds, events_[i - 1], events_[i]),
                      "time a kernel");
      seconds.push_back(1e-3 * milliseconds);
    }
    tw_leave_gpu(&gpu_);
  }
  throw_failure(gpu_);
  return seconds;
}

Device::Device(int compute_capability) {
  if (tw_open_gpu(&gpu_, compute_capability) != TW_OK) tw_close_gpu(&gpu_);
  throw_failure(gpu_);
  failed_check_ = allocate(sizeof(int64_t));
  gpu_.failed_check = address_of(failed_check_.get());
  finish();
}

Device::~Device() {
  failed_check_.reset();
  tw_leave_gpu(&gpu_);
  tw_close_gpu(&gpu_);
}

void Device::check(int result, const char* action) {
  tw_check_driver(&gpu_, result, action);
  throw_failure(gpu_);
}

Device::Memory Device::allocate(size_t bytes) {
  uint64_t address = 0;
  check(gpu_.driver.allocate(&address, std::max<size_t>(bytes, 1)), "allocate memory");
  Memory memory(std::bit_cast<char*>(address), [this](const char* block) {
    tw_check_driver(&gpu_, gpu_.driver.free(address_of(block)), "free memory");
  });
  check(gpu_.driver.fill(address, 0xff, bytes, gpu_.stream), "fill memory");
  return memory;
}

void Device::upload(char* to, const void* from, size_t bytes) {
  check(gpu_.driver.upload(address_of(to), from, bytes, gpu_.stream), "upload a tensor");
  check(gpu_.driver.synchronize(gpu_.stream), "upload a tensor");
}

void Device::download(void* to, const char* from, size_t bytes) {
  check(gpu_.driver.download(to, address_of(from), bytes, gpu_.stream), "finish its work");
  check(gpu_.driver.synchronize(gpu_.stream), "finish its work");
}

Device::Kernel Device::load(const KernelObject& object) {
  const auto unload = [this](tw_module* module) {
    tw_unload_kernel(&gpu_, module);
    delete module;
  };
  Kernel kernel{JitKernel(object), {new tw_module(), unload}};
  tw_load_kernel(&gpu_, kernel.host.function(), kernel.module.get());
  throw_failure(gpu_);
  return kernel;
}

void Device::start(const Kernel& kernel, void* const* buffers, const int64_t* sizes,
                   char* scratch) {
  gpu_.module = kernel.module.get();
  kernel.host.function()(buffers, sizes, scratch, reinterpret_cast<tw_team*>(&gpu_));
  throw_failure(gpu_);
}

int64_t Device::finish() {
  int64_t number = 0;
  download(&number, failed_check_.get(), sizeof number);
  if (number != 0)
    check(gpu_.driver.fill(gpu_.failed_check, 0, sizeof number, gpu_.stream), "clear memory");
  return number;
}

}  // namespace tilewright::gpu
