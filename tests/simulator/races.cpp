#include "tests/simulator/races.h"

#include <bit>

#include "tests/simulator/fault.h"

namespace simulator {

RaceFinder::RaceFinder(size_t grain) : grain_bits_(std::countr_zero(grain)) {}

RaceFinder::Cell& RaceFinder::cell_at(uint64_t number) {
  if (number / kCellsInPage != last_page_) {
    last_page_ = number / kCellsInPage;
    last_cells_ = pages_.try_emplace(last_page_, kCellsInPage).first->second.data();
  }
  return last_cells_[number % kCellsInPage];
}

void RaceFinder::note(uint64_t address, size_t bytes, unsigned thread, bool writes) {
  const auto check = [&](Stamp other, const char* other_did) {
    if (!is_unordered(other, thread)) return;
    throw Fault(kLaunchFailed, std::string("a race on global memory: another ") +
                                   (other < block_start_ ? "block" : "thread") + other_did +
                                   " the same bytes");
  };
  for (uint64_t i = address >> grain_bits_; i <= (address + bytes - 1) >> grain_bits_; ++i) {
    Cell& cell = cell_at(i);
    check(cell.writer, " wrote");
    if (writes) {
      check(cell.reader, " read");
      cell.writer = now_ + thread;
    } else if (!is_unordered(cell.reader, thread)) {
      cell.reader = now_ + thread;
    } else if (cell.reader >= now_) {
      cell.reader = now_ + kSeveralThreads;
    }
  }
}

}  // namespace simulator
