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

#include "tests/simulator/memory.h"
#include "tests/simulator/ptx.h"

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
  SharedMemory* shared;
  std::vector<std::byte>* parameters;
  unsigned first_thread;
  std::vector<Lanes> registers;
  std::array<std::vector<std::byte>, kLanes> local;
  std::array<std::vector<PendingCopy>, kLanes> copies;
  /// The lanes that run the current statement, and the one whose access is being checked.
  Mask active = 0;
  unsigned lane = 0;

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
  size_t shared_grain = 16;
  size_t local_bytes = 0;
};

/// Throws Fault for an instruction that it does not know.
Kernel translate(Entry entry);

using Extent = std::array<unsigned, 3>;

/// Runs a grid to its end, or throws Fault.
void launch(const Kernel& kernel, const Extent& grid, const Extent& block, void* const* arguments,
            GlobalMemory& memory);

}  // namespace simulator
