// The worker: a program of its own, which runs kernels for a session and decides nothing.
// autotune/worker/channel.h lists its messages.

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <memory>
#include <unordered_map>

#include "autotune/statistics.h"
#include "autotune/worker/channel.h"
#include "codegen/llvm/jit.h"

extern "C" {
#include "runtime/platform.h"
}

namespace tilewright::tuning {
namespace {

struct Block {
  std::unique_ptr<char, void (*)(char*)> data{nullptr, tw_free_block};
  int64_t bytes = 0;
};

/// In the kind of pages that a library has for it, all of them touched.
Block allocate(int64_t bytes, bool is_workspace) {
  Block block{.bytes = bytes};
  int64_t capacity = 0;
  block.data.reset(is_workspace ? tw_allocate_block(bytes, &capacity)
                                : static_cast<char*>(std::aligned_alloc(
                                      TW_ALIGNMENT, round_up(bytes + 1, TW_ALIGNMENT))));
  if (!block.data) throw std::bad_alloc();
  // As a float this is NaN, so an element that a kernel forgets to write cannot pass a check.
  std::memset(block.data.get(), 0xff, bytes);
  return block;
}

struct Call {
  tw_kernel* kernel;
  std::vector<void*> buffers;
  Words sizes;
};

class Server {
 public:
  explicit Server(WorkerProgress& progress) : progress_(progress) {}

  [[noreturn]] void serve() {
    for (;;) {
      progress_.position = -1;
      message_ = channel_.receive<Words>();
      read_ = 0;
      switch (static_cast<Request>(next())) {
        case kLoad: load(next()); break;
        case kAllocate: fill(next()); break;
        case kFree: release(next()); break;
        case kRead: send(blocks_.at(next())); break;
        case kRun: channel_.send(run()); break;
      }
    }
  }

 private:
  int64_t next() { return message_.at(read_++); }

  Words next_list() {
    Words list(next());
    for (int64_t& word : list) word = next();
    return list;
  }

  void load(int64_t id) {
    KernelObject object;
    object.symbol = channel_.receive<std::string>();
    object.bytes = channel_.receive<std::string>();
    kernels_.emplace(id, JitKernel(object));
  }

  void fill(int64_t id) {
    const int64_t bytes = next();
    char* data = blocks_.emplace(id, allocate(bytes, next() != 0)).first->second.data.get();
    const int64_t filled = next();
    channel_.receive_bytes(data, filled);
    for (int64_t done = filled; done > 0 && done < bytes; done *= 2) {
      std::memcpy(data + done, data, std::min(done, bytes - done));
    }
  }

  void release(int64_t id) {
    kernels_.erase(id);
    blocks_.erase(id);
  }

  void send(const Block& block) { channel_.send_bytes(block.data.get(), block.bytes); }

  Words run() {
    team_.threads = static_cast<int>(next());
    const int64_t shared = round_up(next(), TW_ALIGNMENT);
    team_.thread_scratch_stride = round_up(next(), TW_ALIGNMENT);
    const int64_t bytes = shared + (team_.threads * team_.thread_scratch_stride);
    if (!scratch_.data || bytes > scratch_.bytes) scratch_ = allocate(bytes, true);
    team_.thread_scratch = scratch_.data.get() + shared;
    tw_start_team(&team_);

    // All are read first, or the threads would have time to fall asleep between two passes.
    std::vector<std::pair<int64_t, std::vector<Call>>> passes;
    while (read_ < message_.size()) {
      const int64_t repeats = next();
      std::vector<Call> calls(next());
      for (Call& call : calls) {
        call.kernel = kernels_.at(next()).function();
        call.buffers.resize(next());
        for (void*& buffer : call.buffers) {
          auto* const block = blocks_.at(next()).data.get();
          buffer = block + next();
        }
        call.sizes = next_list();
      }
      passes.emplace_back(repeats, std::move(calls));
    }
    Words nanoseconds;
    for (const auto& [repeats, calls] : passes) time(calls, repeats, nanoseconds);
    return nanoseconds;
  }

  /// Adds the median of each call.
  void time(const std::vector<Call>& calls, int64_t repeats, Words& nanoseconds) {
    using Clock = std::chrono::steady_clock;
    std::vector<Words> samples(calls.size(), Words(repeats));
    Clock::time_point before = Clock::now();
    for (int64_t repeat = 0; repeat < repeats; ++repeat) {
      for (size_t i = 0; i < calls.size(); ++i) {
        progress_.position.store(std::ssize(nanoseconds) + i, std::memory_order_relaxed);
        progress_.calls.store(++calls_, std::memory_order_relaxed);
        calls[i].kernel(calls[i].buffers.data(), calls[i].sizes.data(), scratch_.data.get(),
                        &team_);
        const Clock::time_point after = Clock::now();
        samples[i][repeat] = std::chrono::nanoseconds(after - std::exchange(before, after)).count();
      }
    }
    for (Words& each : samples) nanoseconds.push_back(median(std::move(each)));
  }

  WorkerProgress& progress_;
  Channel channel_{Descriptor(kSocket)};
  Words message_;
  size_t read_ = 0;

  std::unordered_map<int64_t, JitKernel> kernels_;
  std::unordered_map<int64_t, Block> blocks_;
  Block scratch_;
  tw_team team_ = {};
  int64_t calls_ = 0;
};

}  // namespace
}  // namespace tilewright::tuning

int main() {
  using namespace tilewright::tuning;
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // Or a kernel that hangs would outlive a killed session.
  prctl(PR_SET_NAME, "tilewright-work");
  const rlimit no_core = {};
  setrlimit(RLIMIT_CORE, &no_core);
  void* page =
      mmap(nullptr, sizeof(WorkerProgress), PROT_READ | PROT_WRITE, MAP_SHARED, kProgress, 0);
  try {
    if (page != MAP_FAILED) Server(*static_cast<WorkerProgress*>(page)).serve();
  } catch (const ChannelClosed&) {
    return 0;
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  } catch (const std::exception&) {
    return ENOEXEC;
  }
  return ENOMEM;
}
