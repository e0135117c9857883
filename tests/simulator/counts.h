// What a launch asks of memory, by the rules of the CUDA programming guide.
//
// An access by a warp is served in requests for at most 128 bytes: all the lanes if each takes up
// to 4 bytes, half of them for 8, and a quarter for 16. A request to global memory fetches whole
// sectors of 32 bytes. One to shared memory takes a pass for each word that it needs of the busiest
// of 32 banks, and each pass beyond the first is a conflict. No cache is modelled.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

namespace simulator {

struct Traffic {
  /// A byte that several lanes of a request share counts once.
  uint64_t sectors = 0;
  uint64_t bytes = 0;
};

struct Counts {
  Traffic loads;
  Traffic stores;
  uint64_t shared_requests = 0;
  uint64_t bank_conflicts = 0;
};

/// What the lanes of one instruction touch in one kind of memory.
class WarpAccess {
 public:
  void note(unsigned lane, uint64_t address) {
    addresses_[lane] = address;
    lanes_ |= 1U << lane;
  }
  /// These forget the lanes. Each has taken `bytes`.
  void count_global(size_t bytes, Traffic& traffic);
  void count_shared(size_t bytes, Counts& counts);

 private:
  template <typename Count>
  void for_each_request(size_t bytes, const Count& count);

  std::array<uint64_t, 32> addresses_ = {};
  uint32_t lanes_ = 0;
};

/// Whether SIMULATED_COUNTS names a file. It gets one line of JSON for each of the calls below.
bool is_counting();
/// A call of the driver that starts kernels: one, or those of a graph.
void report_submission(bool is_graph, size_t launches);
void report_launch(const std::string& kernel, uint64_t blocks, const Counts& in_loops,
                   const Counts& outside);

}  // namespace simulator
