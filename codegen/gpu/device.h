// This machine's GPU, for kernels that run inside the compiler. Whatever the driver refuses is a
// UserError with its reason.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "codegen/llvm/jit.h"
#include "runtime/cuda/gpu.h"

namespace tilewright::gpu {

/// Times what a stream does between marks, by events.
class EventClock {
 public:
  /// `gpu` must outlive it.
  EventClock(tw_gpu& gpu, size_t marks);
  EventClock(const EventClock&) = delete;
  EventClock& operator=(const EventClock&) = delete;
  ~EventClock();

  /// While the GPU's context is current. A failure is left in its status.
  void mark(size_t position);
  /// Waits, and returns the seconds from each mark to the next, up to the one that was set last.
  std::vector<double> intervals();

 private:
  tw_gpu& gpu_;
  std::vector<void*> events_;
  size_t last_mark_ = 0;
};

/// Its context is current for the thread that made it. It must outlive its memory and kernels.
class Device {
 public:
  /// The pointer is an address on the device.
  using Memory = std::shared_ptr<char>;

  struct Kernel {
    JitKernel host;
    std::shared_ptr<tw_module> module;
  };

  explicit Device(int compute_capability);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  [[nodiscard]] std::string name() const { return gpu_.name; }
  [[nodiscard]] tw_gpu& handle() { return gpu_; }

  /// The new memory has every bit set.
  Memory allocate(size_t bytes);
  void upload(char* to, const void* from, size_t bytes);
  void download(void* to, const char* from, size_t bytes);

  Kernel load(const KernelObject& object);
  void start(const Kernel& kernel, void* const* buffers, const int64_t* sizes, char* scratch);
  /// Waits. Returns the number of a check that has failed since it was last called, or 0.
  int64_t finish();

 private:
  void check(int result, const char* action);

  tw_gpu gpu_ = {};
  Memory failed_check_;
};

}  // namespace tilewright::gpu
