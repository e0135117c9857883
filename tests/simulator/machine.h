// A kernel as the host runs it: each statement is translated once, into a routine for the 32
// threads of a warp.
#pragma once

#include <array>
#include <bit>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tests/simulator/counts.h"
#include "tests/simulator/memory.h"
#include "tests/simulator/ptx.h"
#include "tests/simulator/races.h"

namespace simulator {

constexpr unsigned kLanes = 32;
/// A bit for each lane.
using Mask = uint32_t;
/// One register in all the lanes. The bits above a narrower value mean nothing.
struct alignas(64) Lanes : std::array<uint64_t, kLanes> {};
/// Numbers and special registers are registers too.
using Register = uint32_t;

/// A `cp.async` that has not been waited for.
struct PendingCopy {
  uint64_t to;
  size_t bytes;
  std::array<std::byte, 16> data;
  /// How many commits have followed it.
  unsigned age = 0;
};

struct Warp {
  GlobalMemory* global;
  RaceFinder* races;
  SharedMemory* shared;
  std::vector<std::byte>* parameters;
  unsigned first_thread;
  std::vector<Lanes> registers;
  std::array<std::vector<std::byte>, kLanes> local;
  std::array<std::vector<PendingCopy>, kLanes> copies;
  /// The lanes that run the current statement, and the one whose access is being checked.
  Mask active = 0;
  unsigned lane = 0;
  /// What the current statement has touched, and where that is counted, if it is.
  WarpAccess global_access;
  WarpAccess shared_access;
  Counts* counts = nullptr;

  /// Ends a statement whose lanes have each moved `bytes`.
  void count_accesses(size_t bytes, bool is_store) {
    if (counts == nullptr) return;
    global_access.count_global(bytes, is_store ? counts->stores : counts->loads);
    shared_access.count_shared(bytes, *counts);
  }

  template <typename Body>
  void for_each_lane(const Body& body) {
    for (Mask left = active; left != 0; left &= left - 1) body(lane = std::countr_zero(left));
  }
};

using Routine = std::function<void(Warp&)>;

struct Instruction {
  enum class Flow : uint8_t { Next, Branch, Exit, Barrier, WithWarp };

  Routine routine = nullptr;
  Flow flow = Flow::Next;
  size_t target = 0;
  /// For WithWarp: holds the lanes that must run it together. None for all.
  std::optional<Register> members = {};
  std::optional<Register> guard = {};
  bool is_guard_negated = false;
  /// Whether a later branch leads back to it, or before it.
  bool is_in_loop = false;
};

struct Kernel {
  Entry text;
  std::vector<Instruction> instructions;

  Register register_count = 0;
  std::vector<std::pair<Register, uint64_t>> constants;
  /// Such as "%tid.x".
  std::vector<std::pair<Register, std::string>> specials;

  std::vector<SharedMemory::Range> parameters;
  std::vector<SharedMemory::Range> shared;
  /// Where the dynamic shared memory starts, if it uses any, and how much a launch may give it.
  std::optional<size_t> dynamic_start;
  size_t most_dynamic_bytes = 0;
  size_t static_bytes = 0;
  /// The narrowest access to shared memory, and the narrowest store to global memory.
  size_t shared_grain = 16;
  size_t global_grain = 16;
  size_t local_bytes = 0;
};

/// Throws Fault for an instruction that it does not know.
Kernel translate(Entry entry);

using Extent = std::array<unsigned, 3>;

/// One launch, with its arguments copied.
struct Launch {
  /// Throws Fault if the kernel cannot be started so.
  Launch(const Kernel& function, const Extent& blocks, const Extent& threads, size_t shared_bytes,
         void* const* arguments);

  /// Runs the grid to its end, or throws Fault. With SIMULATED_BLOCKS=N it runs only N blocks, for
  /// counting a kernel that is too large to finish.
  void run(GlobalMemory& memory);

  const Kernel* kernel;
  Extent grid;
  Extent block;
  size_t dynamic_bytes;
  std::vector<std::byte> parameters;
};

}  // namespace simulator
