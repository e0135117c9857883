#include "autotune/measure/worker/worker.h"

#include <csignal>
#include <cstring>

#include "ir/error.h"

namespace tilewright::tuning {
namespace {

constexpr int kMostAttempts = 3;
/// The limit for a process that is not inside a call, and so has only memory to fill.
constexpr double kMostIdleSeconds = 20;

/// The pass, and the call within it.
std::pair<size_t, size_t> locate(const std::vector<Pass>& passes, size_t position) {
  size_t pass = 0;
  while (position >= passes.at(pass).calls.size()) position -= passes[pass++].calls.size();
  return {pass, position};
}

}  // namespace

std::vector<std::vector<double>> Worker::run(const std::vector<Pass>& passes, Results results) {
  passes_ = &passes;
  for (int attempts = 1;; ++attempts) {
    try {
      const Words nanoseconds = attempt(passes, results);
      auto next = nanoseconds.begin();
      return map_each(passes, [&](const Pass& pass) {
        return map_each(pass.calls, [&](const Invocation& /*call*/) {
          return 1e-9 * static_cast<double>(std::max<int64_t>(*next++, 1));
        });
      });
    } catch (const ChannelClosed&) {
      const std::string ending = process_->end();
      const int64_t position = process_->progress().position;
      end_process();
      // Only the system or a person sends that signal, so no kernel is to blame.
      if (position >= 0 && ending != strsignal(SIGKILL)) fail(TrialStatus::Crashed, position);
      if (attempts < kMostAttempts) continue;
      refuse(
          "the process that runs the candidates keeps ending ({}); free some memory, or use "
          "smaller sizes",
          ending);
    } catch (...) {
      end_process();
      throw;
    }
  }
}

Words Worker::attempt(const std::vector<Pass>& passes, Results& results) {
  if (!process_) process_.emplace([this] { watch(); });
  stalled_seconds_ = 0;
  Channel& channel = process_->channel();
  free_unused();
  channel.send(describe(passes));
  auto nanoseconds = channel.receive<Words>();
  for (auto& [memory, array] : results) {
    ensure(std::cmp_equal(memory->bytes, array.bytes()), "a result fills its memory");
    channel.send(Words{kRead, id_of(memory)});
    channel.receive_bytes(array.data(), array.bytes());
  }
  return nanoseconds;
}

Words Worker::describe(const std::vector<Pass>& passes) {
  int64_t scratch = 0;
  int64_t thread_scratch = 0;
  Words words;
  for (const Pass& pass : passes) {
    append(words, Words{pass.iterations, std::ssize(pass.calls)});
    for (const Invocation& call : pass.calls) {
      scratch = std::max(scratch, estimate(call.code->shared_scratch_bytes));
      thread_scratch = std::max(thread_scratch, estimate(call.code->thread_scratch_bytes));
      append(words, Words{id_of(call.code), std::ssize(call.buffers)});
      for (const auto& [memory, offset] : call.buffers) append(words, Words{id_of(memory), offset});
      words.push_back(std::ssize(call.code->sizes));
      for (const Var& size : call.code->sizes) words.push_back(estimate(size));
    }
  }
  words.insert(words.begin(), {kRun, threads_, scratch, thread_scratch});
  return words;
}

int64_t Worker::id_of(const std::shared_ptr<const KernelObject>& code) {
  if (const auto held = held_.find(code.get()); held != held_.end()) return held->second.id;
  const int64_t id = next_id();
  process_->channel().send(Words{kLoad, id, code->is_for_gpu ? 1 : 0});
  process_->channel().send(code->symbol);
  process_->channel().send(code->bytes);
  held_[code.get()] = {code, id, 0};
  return id;
}

int64_t Worker::id_of(const std::shared_ptr<Memory>& memory) {
  Channel& channel = process_->channel();
  if (const auto held = held_.find(memory.get()); held != held_.end()) {
    if (held->second.bytes == memory->bytes) return held->second.id;
    channel.send(Words{kFree, held->second.id});
  }
  const int64_t id = next_id();
  const std::optional<Array>& contents = memory->contents;
  const auto filled = contents ? std::min<int64_t>(contents->bytes(), memory->bytes) : 0;
  channel.send(Words{kAllocate, id, memory->bytes, contents ? 0 : 1, filled});
  if (contents) channel.send_bytes(contents->data(), filled);
  held_[memory.get()] = {memory, id, memory->bytes};
  return id;
}

void Worker::free_unused() {
  std::erase_if(shared_, [](const auto& entry) { return entry.second.expired(); });
  std::erase_if(held_, [&](const auto& entry) {
    if (!entry.second.original.expired()) return false;
    process_->channel().send(Words{kFree, entry.second.id});
    return true;
  });
}

std::shared_ptr<Memory> Worker::shared(const std::string& name) {
  std::shared_ptr<Memory> memory = shared_[name].lock();
  if (!memory) shared_[name] = memory = std::make_shared<Memory>();
  return memory;
}

/// It counts its own calls rather than read the clock, so a suspended machine blames no kernel.
void Worker::watch() {
  if (should_abandon_ && should_abandon_()) throw Abandoned();
  const int64_t calls = process_->progress().calls;
  const bool has_moved = std::exchange(calls_seen_, calls) != calls;
  stalled_seconds_ = has_moved ? 0 : stalled_seconds_ + WorkerProcess::kWaitSeconds;
  const int64_t position = process_->progress().position;
  if (position < 0) {
    if (stalled_seconds_ > kMostIdleSeconds) throw ChannelClosed();
    return;
  }
  const auto [pass, call] = locate(*passes_, position);
  if (stalled_seconds_ > (*passes_)[pass].calls[call].limit_seconds)
    fail(TrialStatus::Overdue, position);
}

void Worker::fail(TrialStatus status, int64_t position) {
  const auto [pass, call] = locate(*passes_, position);
  throw CallFailed(status, pass, call);
}

void Worker::end_process() {
  process_.reset();
  held_.clear();
}

}  // namespace tilewright::tuning
