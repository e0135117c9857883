// What a session and its worker process say to each other.
//
// A message is a list of integers, the first of which is a Request, and perhaps a block of bytes.
//
//   Load      id, is_for_gpu                      then the symbol, then the object; it comes first
//   Allocate  id, bytes, is_workspace, filled     then `filled` bytes, to be repeated
//   Free      id
//   Read      id                                  is answered by the bytes
//   Run       threads, scratch, thread scratch, passes...    is answered by nanoseconds
//     a pass: iterations, calls, then for each: code, buffers, the id and offset of each, sizes,
//     their values
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "autotune/descriptor.h"

namespace tilewright::tuning {

enum Request : uint8_t { kLoad, kAllocate, kFree, kRead, kRun };

/// The descriptors that a worker is started with.
enum WorkerFile : uint8_t { kSocket = 3, kProgress = 4 };

/// It lies in memory that both sides map, so that it outlives a crash.
struct WorkerProgress {
  /// The position of the running call among those of its message; -1 between messages.
  std::atomic<int64_t> position;
  /// Counts every call that is started.
  std::atomic<int64_t> calls;
};

using Words = std::vector<int64_t>;

/// The other side has gone.
struct ChannelClosed : std::exception {};

class Channel {
 public:
  /// If the socket has a time limit, `on_wait` is called whenever that passes. It may throw.
  explicit Channel(Descriptor socket, std::function<void()> on_wait = nullptr)
      : socket_(std::move(socket)), on_wait_(std::move(on_wait)) {}

  void send_bytes(const void* data, size_t count);
  void receive_bytes(void* data, size_t count);

  template <typename Sequence>
  void send(const Sequence& values) {
    const size_t count = values.size();
    send_bytes(&count, sizeof count);
    send_bytes(values.data(), count * sizeof *values.data());
  }

  template <typename Sequence>
  Sequence receive() {
    size_t count = 0;
    receive_bytes(&count, sizeof count);
    Sequence values(count, 0);
    receive_bytes(values.data(), count * sizeof *values.data());
    return values;
  }

 private:
  /// The bytes that a system call has moved.
  size_t moved(ssize_t result);

  Descriptor socket_;
  std::function<void()> on_wait_;
};

}  // namespace tilewright::tuning
