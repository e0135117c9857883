// Runs kernels in another process, so that one that crashes or hangs costs only that process.
//
// A caller only describes code and memory. The worker gets each when it is first used, loses it
// when the caller lets go, and gets it again after a restart.
#pragma once

#include <limits>
#include <map>
#include <memory>
#include <optional>

#include "autotune/database/record.h"
#include "autotune/measure/worker/process.h"
#include "codegen/llvm/object.h"
#include "te/array.h"

namespace tilewright::tuning {

struct Memory {
  /// The memory may grow between runs, and then starts again from `contents`.
  int64_t bytes = 0;
  /// The contents are repeated to fill the memory. Without them it is workspace, and starts with
  /// every bit set.
  std::optional<Array> contents;
};

/// One call of a kernel, at the estimated sizes.
struct Invocation {
  struct Address {
    std::shared_ptr<Memory> memory;
    int64_t offset = 0;
  };

  std::shared_ptr<const KernelObject> code;
  std::vector<Address> buffers;
  double limit_seconds = std::numeric_limits<double>::infinity();
};

/// Calls that run in order.
struct Pass {
  std::vector<Invocation> calls;
  int iterations = 1;
};

/// A call has crashed or overrun its limit. The next run starts a new process.
struct CallFailed : std::exception {
  CallFailed(TrialStatus how, size_t in_pass, size_t at_call)
      : status(how), pass(in_pass), call(at_call) {}

  TrialStatus status;
  size_t pass;
  size_t call;
};

/// The caller has stopped waiting.
struct Abandoned : std::exception {};

class Worker {
 public:
  /// Once `should_abandon` is true, a run in progress throws Abandoned.
  explicit Worker(int threads, std::function<bool()> should_abandon = nullptr)
      : threads_(threads), should_abandon_(std::move(should_abandon)) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// Returns the seconds of each call of each pass, as the median over its iterations. Then copies
  /// each of `results` out.
  using Results = std::vector<std::pair<std::shared_ptr<Memory>, Array>>;
  std::vector<std::vector<double>> run(const std::vector<Pass>& passes, Results results = {});

  /// The memory that everyone gets who asks for `name` while it is in use.
  std::shared_ptr<Memory> shared(const std::string& name);

 private:
  /// Something that the process holds.
  struct Held {
    std::weak_ptr<const void> original;
    int64_t id;
    int64_t bytes;
  };

  Words attempt(const std::vector<Pass>& passes, Results& results);
  Words describe(const std::vector<Pass>& passes);
  int64_t id_of(const std::shared_ptr<const KernelObject>& code);
  int64_t id_of(const std::shared_ptr<Memory>& memory);
  void free_unused();
  void watch();
  [[noreturn]] void fail(TrialStatus status, int64_t position);
  void end_process();

  int threads_;
  std::function<bool()> should_abandon_;
  std::map<std::string, std::weak_ptr<Memory>> shared_;

  std::optional<WorkerProcess> process_;
  std::map<const void*, Held> held_;

  // The run in progress.
  const std::vector<Pass>* passes_ = nullptr;
  int64_t calls_seen_ = 0;
  double stalled_seconds_ = 0;
};

}  // namespace tilewright::tuning
