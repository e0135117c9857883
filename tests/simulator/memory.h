// The kinds of memory, and the checks on each access. Fresh memory has every bit set: as a float
// that is NaN, and as an index it is out of range.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace simulator {

constexpr std::byte kPoison{0xff};

/// Where each kind lies among generic addresses. The host can read none of them by mistake.
constexpr uint64_t kWindowBytes = uint64_t{1} << 56U;
constexpr uint64_t kGlobalWindow = 1 * kWindowBytes;
constexpr uint64_t kSharedWindow = 2 * kWindowBytes;
constexpr uint64_t kLocalWindow = 3 * kWindowBytes;

class GlobalMemory {
 public:
  static constexpr size_t kCapacity = size_t{8} << 30U;

  uint64_t allocate(size_t bytes);
  void free(uint64_t address);
  [[nodiscard]] size_t bytes_in_use() const;
  [[nodiscard]] bool has(uint64_t address) const;

  /// All the bytes must lie in one allocation.
  std::byte* at(uint64_t address, size_t bytes) {
    if (address - last_start_ > last_bytes_ || bytes > last_bytes_ - (address - last_start_) ||
        last_data_ == nullptr)
      find(address, bytes);
    return last_data_ + (address - last_start_);
  }

 private:
  void find(uint64_t address, size_t bytes);

  std::map<uint64_t, std::vector<std::byte>> blocks_;
  uint64_t next_ = kGlobalWindow;
  uint64_t last_start_ = 0;
  size_t last_bytes_ = 0;
  std::byte* last_data_ = nullptr;
};

/// A block's. Two threads race if they touch the same bytes, one of them writes, and nothing that
/// both wait at lies between.
class SharedMemory {
 public:
  struct Range {
    size_t start;
    size_t bytes;
  };

  /// No access is narrower than `grain` bytes.
  SharedMemory(const std::vector<Range>& variables, size_t grain);

  void begin_block();
  void pass_barrier();
  void pass_warp_barrier(unsigned warp);

  std::byte* at(uint64_t address, size_t bytes, unsigned thread, bool writes);

 private:
  /// A time, then a thread or one of these.
  using Stamp = uint32_t;
  static constexpr unsigned kThreadBits = 11;
  static constexpr Stamp kSeveralOfWarp = 1024;
  static constexpr Stamp kSeveralWarps = 2047;
  static constexpr Stamp kOutside = UINT32_MAX;

  [[nodiscard]] bool is_unordered(Stamp stamp, unsigned thread) const;
  [[nodiscard]] Stamp with_reader(Stamp readers, unsigned thread) const;
  [[noreturn]] static void fail(uint64_t address, Stamp other, const char* other_did);

  unsigned grain_bits_;
  std::vector<std::byte> data_;
  std::vector<Stamp> writers_;
  std::vector<Stamp> readers_;
  Stamp now_ = 0;
  Stamp last_barrier_ = 0;
  std::array<Stamp, 32> last_warp_barriers_ = {};
};

}  // namespace simulator
