// An operand in brackets, and the memory that it names for each lane.
#pragma once

#include "tests/simulator/decoder.h"

namespace simulator {

class Address {
 public:
  enum class Space : uint8_t { Generic, Global, Shared, Local, Parameter };

  /// For accesses of `bytes` bytes, which must be aligned to their size. Atomic ones race with
  /// nothing.
  Address(Decoder& decoder, size_t position, Space space, size_t bytes, bool is_atomic = false)
      : base_(decoder[position]),
        offset_(decoder.operand(position).offset),
        space_(space),
        bytes_(bytes),
        is_atomic_(is_atomic) {
    if (!decoder.operand(position).is_address) decoder.reject();
    size_t& grain = decoder.kernel().shared_grain;
    if (space == Space::Generic || space == Space::Shared) grain = std::min(grain, bytes);
  }

  [[nodiscard]] uint64_t value(const Warp& warp, unsigned lane) const {
    const uint64_t address = warp.registers[base_][lane] + offset_;
    if ((address & (bytes_ - 1)) != 0) {
      throw Fault(kMisalignedAddress,
                  "an access of " + std::to_string(bytes_) + " bytes is misaligned");
    }
    // These may be in registers of 32 bits.
    return space_ == Space::Shared || space_ == Space::Local ? static_cast<uint32_t>(address)
                                                             : address;
  }

  std::byte* at(Warp& warp, unsigned lane, bool writes) const {
    uint64_t address = value(warp, lane);
    Space space = space_;
    if (space == Space::Generic && address >= kSharedWindow) {
      space = address >= kLocalWindow ? Space::Local : Space::Shared;
      address -= space == Space::Local ? kLocalWindow : kSharedWindow;
    }
    if (space == Space::Shared) {
      warp.shared_access.note(lane, address);
      return warp.shared->at(address, bytes_, warp.first_thread + lane, writes);
    }
    if (space < Space::Shared) return in_global(warp, lane, bytes_, writes);
    std::vector<std::byte>& own = space == Space::Local ? warp.local[lane] : *warp.parameters;
    if (address >= own.size() || address + bytes_ > own.size() ||
        (writes && space == Space::Parameter)) {
      throw Fault(kIllegalAddress, "an access to local memory or a parameter is out of bounds");
    }
    return own.data() + address;
  }

  /// The first `count` bytes of the access.
  std::byte* in_global(Warp& warp, unsigned lane, size_t count, bool writes) const {
    const uint64_t address = value(warp, lane);
    std::byte* data = warp.global->at(address, count);
    if (count == 0) return data;
    warp.global_access.note(lane, address);
    if (!is_atomic_) warp.races->note(address, count, warp.first_thread + lane, writes);
    return data;
  }

  [[nodiscard]] size_t bytes() const { return bytes_; }

 private:
  Register base_;
  int64_t offset_;
  Space space_;
  size_t bytes_;
  bool is_atomic_;
};

}  // namespace simulator
