#include "autotune/measure/worker/program/processors.h"

#include <chrono>
#include <cmath>
#include <unordered_map>

#include "codegen/gpu/device.h"
#include "codegen/llvm/jit.h"
#include "runtime/platform.h"

namespace tilewright::tuning {
namespace {

class Cpu : public Processor {
 public:
  void load(int64_t id, const KernelObject& object) override {
    kernels_.emplace(id, JitKernel(object));
  }
  void unload(int64_t id) override { kernels_.erase(id); }
  Memory keep(Memory block, int64_t /*bytes*/) override { return block; }
  Memory fetch(const Memory& memory, int64_t /*bytes*/) override { return memory; }

  void prepare(int threads, char* scratch, int64_t shared_bytes, int64_t thread_bytes) override {
    scratch_ = scratch;
    team_.threads = threads;
    team_.thread_scratch = scratch + shared_bytes;
    team_.thread_scratch_stride = thread_bytes;
    if (team_.launch != nullptr) return;
    if (tw_start_team(&team_, /*adapts=*/0) != 0) throw std::bad_alloc();
    tw_enter_team(&team_);  // For good, so that each kernel finds the threads as it does in a call.
  }

  int64_t time(const Call& call) override {
    using Clock = std::chrono::steady_clock;
    tw_kernel* kernel = kernels_.at(call.code).function();
    const Clock::time_point before = Clock::now();
    kernel(call.buffers.data(), call.sizes.data(), scratch_, &team_);
    return std::chrono::nanoseconds(Clock::now() - before).count();
  }

 private:
  std::unordered_map<int64_t, JitKernel> kernels_;
  char* scratch_ = nullptr;
  tw_team team_ = {};
};

class Gpu : public Processor {
 public:
  void load(int64_t id, const KernelObject& object) override {
    kernels_.emplace(id, device_.load(object));
  }
  void unload(int64_t id) override { kernels_.erase(id); }

  Memory keep(Memory block, int64_t bytes) override {
    Memory memory = device_.allocate(bytes);
    device_.upload(memory.get(), block.get(), bytes);
    return memory;
  }

  Memory fetch(const Memory& memory, int64_t bytes) override {
    const auto copy = std::make_shared<std::string>(bytes, '\0');
    device_.download(copy->data(), memory.get(), bytes);
    return {copy, copy->data()};
  }

  void prepare(int /*threads*/, char* scratch, int64_t /*shared_bytes*/,
               int64_t /*thread_bytes*/) override {
    scratch_ = scratch;
  }

  /// It waits for each call, so that a fault or a hang is blamed on the right one.
  int64_t time(const Call& call) override {
    clock_.mark(0);
    device_.start(kernels_.at(call.code), call.buffers.data(), call.sizes.data(), scratch_);
    clock_.mark(1);
    return std::llround(1e9 * clock_.intervals().front());
  }

 private:
  gpu::Device device_{0};  // The session has checked its compute capability.
  gpu::EventClock clock_{device_.handle(), 2};
  std::unordered_map<int64_t, gpu::Device::Kernel> kernels_;
  char* scratch_ = nullptr;
};

}  // namespace

std::unique_ptr<Processor> open_processor(bool is_gpu) {
  if (is_gpu) return std::make_unique<Gpu>();
  return std::make_unique<Cpu>();
}

}  // namespace tilewright::tuning
