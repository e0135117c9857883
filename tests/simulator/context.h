// The state behind the driver's interface, and how each of its functions gets at it.
#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "tests/simulator/fault.h"
#include "tests/simulator/machine.h"
#include "tests/simulator/streams.h"

namespace simulator {

using Clock = std::chrono::steady_clock;

/// Objects that the caller knows by their addresses.
template <typename Object>
class Handles {
 public:
  void* add(Object object) {
    auto owned = std::make_unique<Object>(std::move(object));
    void* handle = owned.get();
    objects_.emplace(handle, std::move(owned));
    return handle;
  }
  Object& operator[](void* handle) {
    if (!objects_.contains(handle)) throw Fault(kInvalidHandle, "invalid resource handle");
    return *objects_.at(handle);
  }
  void remove(void* handle) {
    (*this)[handle];
    objects_.erase(handle);
  }

 private:
  std::map<void*, std::unique_ptr<Object>> objects_;
};

struct Event {
  std::optional<Stream::Mark> mark;
  std::shared_ptr<Clock::time_point> time;
};

/// A graph, or one that can be launched, with the kernel of each node that the caller can name.
struct NamedGraph {
  Graph graph;
  std::map<void*, std::pair<size_t, const Kernel*>> nodes;
};

struct Context {
  GlobalMemory memory;
  Handles<std::vector<Kernel>> modules;
  Handles<Event> events;
  Handles<NamedGraph> graphs;
  Handles<NamedGraph> instances;
  Handles<std::shared_ptr<Stream>> streams;
  /// The default stream first. One that is destroyed still does its work.
  std::vector<std::shared_ptr<Stream>> all_streams{std::make_shared<Stream>(true)};
  /// A kernel's fault stays, and all later work is dropped.
  std::optional<Fault> fault;

  const std::shared_ptr<Stream>& stream(void* handle) {
    return handle == nullptr ? all_streams.front() : streams[handle];
  }
  /// Returns the point after the work.
  Stream::Mark submit(void* handle, const Work& work);
  /// These throw the fault, if there is one by then.
  void wait_for(const Stream::Mark& mark);
  void wait_for_all();
};

struct Driver {
  std::mutex turn;
  bool is_started = false;
  int users = 0;
  std::optional<Context> context;
};

inline Driver& driver() {
  static auto* const only = new Driver;  // Libraries may still call it while the process ends.
  return *only;
}

inline thread_local std::vector<void*> current_contexts;
inline thread_local std::optional<Fault> last_fault;

inline int compute_capability() {
  const char* given = std::getenv("SIMULATED_COMPUTE_CAPABILITY");
  return given != nullptr ? static_cast<int>(std::strtol(given, nullptr, 10)) : 121;
}

template <typename Body>
int guarded(const Body& body) {
  const std::scoped_lock lock(driver().turn);
  try {
    body();
    return kSuccess;
  } catch (const Fault& fault) {
    last_fault = fault;
  } catch (const std::bad_alloc&) {
    last_fault = Fault(kOutOfMemory, "out of memory");
  } catch (const std::exception& error) {
    last_fault = Fault(kInvalidValue, error.what());
  }
  return last_fault->result;
}

template <typename Body>
int on_device(int device, const Body& body) {
  return guarded([&] {
    if (!driver().is_started) throw Fault(kNotInitialized, "initialization error");
    if (device != 0) throw Fault(kInvalidDevice, "invalid device ordinal");
    body();
  });
}

template <typename Body>
int in_context(const Body& body) {
  return on_device(0, [&] {
    std::optional<Context>& context = driver().context;
    if (!context || current_contexts.empty())
      throw Fault(kInvalidContext, "invalid device context");
    if (context->fault) throw Fault(*context->fault);
    body(*context);
  });
}

}  // namespace simulator
