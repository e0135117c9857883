// Where a worker keeps its tensors and runs its kernels.
#pragma once

#include <memory>
#include <vector>

#include "autotune/measure/worker/channel.h"
#include "codegen/llvm/object.h"

namespace tilewright::tuning {

struct Call {
  int64_t code = 0;
  std::vector<void*> buffers;
  Words sizes;
};

class Processor {
 public:
  using Memory = std::shared_ptr<char>;

  Processor() = default;
  Processor(const Processor&) = delete;
  Processor& operator=(const Processor&) = delete;
  virtual ~Processor() = default;

  virtual void load(int64_t id, const KernelObject& object) = 0;
  virtual void unload(int64_t id) = 0;

  /// Takes over `block`, which is in the host's memory.
  virtual Memory keep(Memory block, int64_t bytes) = 0;
  /// The other way, as a copy if need be.
  virtual Memory fetch(const Memory& memory, int64_t bytes) = 0;

  /// Sets up the calls that follow. The threads' scratch memory comes after the kernel's.
  virtual void prepare(int threads, char* scratch, int64_t shared_bytes, int64_t thread_bytes) = 0;
  /// Returns nanoseconds.
  virtual int64_t time(const Call& call) = 0;
};

std::unique_ptr<Processor> open_processor(bool is_gpu);

}  // namespace tilewright::tuning
