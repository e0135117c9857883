// The worker: a program of its own, which runs kernels for a session and decides nothing.
// autotune/measure/worker/channel.h lists its messages.

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <memory>
#include <unordered_map>

#include "autotune/measure/statistics.h"
#include "autotune/measure/worker/program/processors.h"
#include "runtime/cpu.h"
#include "runtime/platform.h"

namespace tilewright::tuning {
namespace {

struct Block {
  Processor::Memory data;
  int64_t bytes = 0;
};

/// In the kind of pages that a library has for it, all of them touched.
Processor::Memory allocate(int64_t bytes, bool is_workspace) {
  int64_t capacity = 0;
  Processor::Memory data(is_workspace ? tw_allocate_block(bytes, &capacity)
                                      : static_cast<char*>(std::aligned_alloc(
                                            TW_ALIGNMENT, round_up(bytes + 1, TW_ALIGNMENT))),
                         tw_free_block);
  if (!data) throw std::bad_alloc();
  // As a float this is NaN, so an element that a kernel forgets to write cannot pass a check.
  std::memset(data.get(), 0xff, bytes);
  return data;
}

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
    if (!processor_) processor_ = open_processor(next() != 0);
    KernelObject object;
    object.symbol = channel_.receive<std::string>();
    object.bytes = channel_.receive<std::string>();
    processor_->load(id, object);
  }

  void fill(int64_t id) {
    const int64_t bytes = next();
    const Processor::Memory block = allocate(bytes, next() != 0);
    char* data = block.get();
    const int64_t filled = next();
    channel_.receive_bytes(data, filled);
    for (int64_t done = filled; done > 0 && done < bytes; done *= 2) {
      std::memcpy(data + done, data, std::min(done, bytes - done));
    }
    blocks_.emplace(id, Block{processor_->keep(block, bytes), bytes});
  }

  void release(int64_t id) {
    processor_->unload(id);
    blocks_.erase(id);
  }

  void send(const Block& block) {
    channel_.send_bytes(processor_->fetch(block.data, block.bytes).get(), block.bytes);
  }

  Words run() {
    if (!processor_) return {};  // The passes have no calls.
    const auto threads = static_cast<int>(next());
    const int64_t shared = round_up(next(), TW_ALIGNMENT);
    const int64_t stride = round_up(next(), TW_ALIGNMENT);
    const int64_t bytes = shared + (threads * stride);
    if (!scratch_.data || bytes > scratch_.bytes)
      scratch_ = {processor_->keep(allocate(bytes, true), bytes), bytes};
    processor_->prepare(threads, scratch_.data.get(), shared, stride);

    // All are read first, or the threads would have time to fall asleep between two passes.
    std::vector<std::pair<int64_t, std::vector<Call>>> passes;
    while (read_ < message_.size()) {
      const int64_t repeats = next();
      std::vector<Call> calls(next());
      for (Call& call : calls) {
        call.code = next();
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
    std::vector<Words> samples(calls.size(), Words(repeats));
    for (int64_t repeat = 0; repeat < repeats; ++repeat) {
      for (size_t i = 0; i < calls.size(); ++i) {
        progress_.position.store(std::ssize(nanoseconds) + i, std::memory_order_relaxed);
        progress_.calls.store(++calls_, std::memory_order_relaxed);
        samples[i][repeat] = processor_->time(calls[i]);
      }
    }
    for (Words& each : samples) nanoseconds.push_back(median(std::move(each)));
  }

  WorkerProgress& progress_;
  Channel channel_{Descriptor(kSocket)};
  Words message_;
  size_t read_ = 0;

  std::unique_ptr<Processor> processor_;
  std::unordered_map<int64_t, Block> blocks_;
  Block scratch_;
  int64_t calls_ = 0;
};

}  // namespace
}  // namespace tilewright::tuning

int main() {
  using namespace tilewright::tuning;
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // Or a kernel that hangs would outlive a killed session.
  prctl(PR_SET_NAME, "tilewright-work");
  tw_missing_feature(" amx-tile ");  // A new program must ask for the tiles again.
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
