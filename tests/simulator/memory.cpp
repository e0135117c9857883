#include "tests/simulator/memory.h"

#include <algorithm>
#include <bit>

#include "tests/simulator/fault.h"

namespace simulator {
namespace {

/// Between allocations, so that running off one does not reach the next.
constexpr uint64_t kGapBytes = uint64_t{1} << 32U;

}  // namespace

uint64_t GlobalMemory::allocate(size_t bytes) {
  if (bytes == 0) throw Fault(kInvalidValue, "an allocation of no bytes");
  if (bytes > kCapacity - bytes_in_use()) throw Fault(kOutOfMemory, "out of memory");
  const uint64_t address = next_ + kGapBytes;
  blocks_.try_emplace(address, bytes, kPoison);
  next_ = address + (bytes / kGapBytes * kGapBytes) + kGapBytes;
  return address;
}

void GlobalMemory::free(uint64_t address) {
  if (blocks_.erase(address) == 0) throw Fault(kInvalidValue, "freeing what is no allocation");
  last_data_ = nullptr;
}

size_t GlobalMemory::bytes_in_use() const {
  size_t bytes = 0;
  for (const auto& block : blocks_) bytes += block.second.size();
  return bytes;
}

bool GlobalMemory::has(uint64_t address) const {
  auto block = blocks_.upper_bound(address);
  if (block == blocks_.begin()) return false;
  --block;
  return address - block->first < block->second.size();
}

void GlobalMemory::find(uint64_t address, size_t bytes) {
  if (!has(address)) throw Fault(kIllegalAddress, "an access to global memory is out of bounds");
  auto& [start, data] = *--blocks_.upper_bound(address);
  if (bytes > data.size() - (address - start)) {
    throw Fault(kIllegalAddress, "an access to global memory runs out of bounds");
  }
  last_start_ = start;
  last_bytes_ = data.size();
  last_data_ = data.data();
}

SharedMemory::SharedMemory(const std::vector<Range>& variables, size_t grain)
    : grain_bits_(std::countr_zero(grain)) {
  for (const auto& [start, bytes] : variables) {
    data_.resize(start + bytes);
    writers_.resize(start / grain, kOutside);
    writers_.resize((start + bytes) / grain);
  }
  readers_.resize(writers_.size());
}

void SharedMemory::begin_block() {
  std::ranges::fill(data_, kPoison);
  std::ranges::fill(readers_, 0);
  std::ranges::replace_if(writers_, [](Stamp stamp) { return stamp != kOutside; }, 0);
  now_ = 0;
  pass_barrier();
}

void SharedMemory::pass_barrier() {
  pass_warp_barrier(0);
  last_barrier_ = now_;
  last_warp_barriers_.fill(now_);
}

void SharedMemory::pass_warp_barrier(unsigned warp) {
  now_ += 1U << kThreadBits;
  if (now_ >= kOutside - (1U << kThreadBits))
    throw Fault(kLaunchFailed, "a block passes more barriers than can be counted");
  last_warp_barriers_[warp] = now_;
}

bool SharedMemory::is_unordered(Stamp stamp, unsigned thread) const {
  if (stamp < last_barrier_) return false;
  const Stamp who = stamp & kSeveralWarps;
  const Stamp warp = who < kSeveralOfWarp ? who / 32 : who - kSeveralOfWarp;
  return who != thread && (warp != thread / 32 || stamp >= last_warp_barriers_[warp]);
}

SharedMemory::Stamp SharedMemory::with_reader(Stamp readers, unsigned thread) const {
  if (!is_unordered(readers, thread)) return now_ | thread;
  const Stamp who = readers & kSeveralWarps;
  const Stamp my_warp = kSeveralOfWarp + (thread / 32);
  return now_ | (who == my_warp || who / 32 == thread / 32 ? my_warp : kSeveralWarps);
}

void SharedMemory::fail(uint64_t address, Stamp other, const char* other_did) {
  if (other == kOutside)
    throw Fault(kIllegalAddress, "an access to shared memory is out of bounds");
  const Stamp who = other & kSeveralWarps;
  throw Fault(kLaunchFailed,
              "a race on shared memory: " +
                  (who < kSeveralOfWarp ? "thread " + std::to_string(who) : "another thread") +
                  other_did + std::to_string(address) + " with no barrier since");
}

std::byte* SharedMemory::at(uint64_t address, size_t bytes, unsigned thread, bool writes) {
  if (address >= data_.size() || ((address + bytes) >> grain_bits_) > writers_.size())
    fail(address, kOutside, "");
  for (size_t i = address >> grain_bits_; i < (address + bytes) >> grain_bits_; ++i) {
    if (is_unordered(writers_[i], thread)) fail(address, writers_[i], " wrote byte ");
    if (!writes) {
      if (readers_[i] != (now_ | kSeveralWarps)) readers_[i] = with_reader(readers_[i], thread);
      continue;
    }
    if (is_unordered(readers_[i], thread)) fail(address, readers_[i], " read byte ");
    writers_[i] = now_ | thread;
  }
  return data_.data() + address;
}

}  // namespace simulator
