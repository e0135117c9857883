// Races on global memory within one launch. Two threads race if they touch the same bytes, one of
// them writes, and they are of different blocks or no barrier lies between.
#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace simulator {

class RaceFinder {
 public:
  /// No store is narrower than `grain` bytes.
  explicit RaceFinder(size_t grain);

  void begin_block() { block_start_ = now_ += kTick; }
  void pass_barrier() { now_ += kTick; }
  /// Throws Fault.
  void note(uint64_t address, size_t bytes, unsigned thread, bool writes);

 private:
  /// A time plus a thread, or 0 for nobody.
  using Stamp = uint64_t;
  static constexpr Stamp kTick = 2048;
  static constexpr Stamp kSeveralThreads = kTick - 1;
  static constexpr uint64_t kCellsInPage = 1024;

  struct Cell {
    Stamp writer = 0;
    Stamp reader = 0;
  };

  [[nodiscard]] bool is_unordered(Stamp other, unsigned thread) const {
    return other != 0 && (other < block_start_ || (other >= now_ && other != now_ + thread));
  }
  Cell& cell_at(uint64_t number);

  unsigned grain_bits_;
  Stamp now_ = 0;
  Stamp block_start_ = 0;
  std::unordered_map<uint64_t, std::vector<Cell>> pages_;
  uint64_t last_page_ = UINT64_MAX;
  Cell* last_cells_ = nullptr;
};

}  // namespace simulator
