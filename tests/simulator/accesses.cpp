// Loads, stores and asynchronous copies.

#include <algorithm>
#include <cstring>

#include "tests/simulator/address.h"

namespace simulator {
namespace {

using Space = Address::Space;

Space take_space(Decoder& decoder) {
  if (decoder.take("global")) return Space::Global;
  if (decoder.take("shared") || decoder.take("shared::cta")) return Space::Shared;
  if (decoder.take("local")) return Space::Local;
  return decoder.take("param") || decoder.take("param::entry") ? Space::Parameter : Space::Generic;
}

template <typename Element>
Routine transfer(const Address& address, const std::vector<Register>& registers, bool is_store) {
  if (is_store) {
    return [=](Warp& warp) {
      warp.for_each_lane([&](unsigned lane) {
        std::byte* to = address.at(warp, lane, true);
        for (const Register each : registers) {
          const auto value = static_cast<Element>(warp.registers[each][lane]);
          to = std::copy_n(reinterpret_cast<const std::byte*>(&value), sizeof value, to);
        }
      });
      warp.count_accesses(address.bytes(), true);
    };
  }
  return [=](Warp& warp) {
    warp.for_each_lane([&](unsigned lane) {
      const std::byte* from = address.at(warp, lane, false);
      for (const Register each : registers) {
        Element value = 0;
        std::memcpy(&value, std::exchange(from, from + sizeof value), sizeof value);
        warp.registers[each][lane] = to_bits(value);
      }
    });
    warp.count_accesses(address.bytes(), false);
  };
}

Routine load_or_store(Decoder& decoder) {
  const bool is_store = decoder.is("st");
  const Type type = decoder.take_type();
  // One warp runs at a time, so what these say about caches and order always holds.
  decoder.take("nc");
  const bool is_atomic = !decoder.take_any({"volatile", "relaxed"}).empty();
  decoder.take_any({"sys", "gpu", "cta"});
  const std::vector<Register> registers = decoder.registers(is_store ? 1 : 0);
  if (registers.size() > 1 && !decoder.take("v" + std::to_string(registers.size())))
    decoder.reject();
  const Space space = take_space(decoder);
  const Address address(decoder, is_store ? 0 : 1, space, registers.size() * type.bits / 8,
                        is_atomic);
  size_t& grain = decoder.kernel().global_grain;
  if (is_store && !is_atomic && space < Space::Shared) grain = std::min(grain, address.bytes());
  const bool is_signed = type.kind == Type::Kind::Signed;
  switch (type.bits) {
    case 8: return (is_signed ? transfer<int8_t> : transfer<uint8_t>)(address, registers, is_store);
    case 16:
      return (is_signed ? transfer<int16_t> : transfer<uint16_t>)(address, registers, is_store);
    case 32:
      return (is_signed ? transfer<int32_t> : transfer<uint32_t>)(address, registers, is_store);
    case 64: return transfer<uint64_t>(address, registers, is_store);
    default: decoder.reject();
  }
}

/// The copy may land at any time until it is waited for. So it counts as a write both now and then,
/// and leaves poison in between.
Routine start_copy(Decoder& decoder) {
  const size_t bytes = std::stoul(decoder.operand(2).words[0]);
  const std::string_view level = decoder.take_any({"ca", "cg"});
  if (level.empty() || (bytes != 16 && (level == "cg" || (bytes != 4 && bytes != 8))))
    decoder.reject();
  decoder.require({"global"});
  if (take_space(decoder) != Space::Shared) decoder.reject();
  return [bytes, to = Address(decoder, 0, Space::Shared, bytes),
          from = Address(decoder, 1, Space::Global, bytes),
          given = decoder[decoder.operand_count() - 1]](Warp& warp) {
    warp.for_each_lane([&](unsigned lane) {
      const auto count = from_bits<uint32_t>(warp.registers[given][lane]);
      if (count > bytes) throw Fault(kLaunchFailed, "a copy reads more bytes than it writes");
      PendingCopy copy{to.value(warp, lane), bytes, {}};
      std::memcpy(copy.data.data(), from.in_global(warp, lane, count, false), count);
      std::fill_n(to.at(warp, lane, true), bytes, kPoison);
      warp.copies[lane].push_back(copy);
    });
    warp.count_accesses(bytes, false);
  };
}

Routine finish_copies(unsigned least_age) {
  return [least_age](Warp& warp) {
    warp.for_each_lane([&](unsigned lane) {
      std::erase_if(warp.copies[lane], [&](const PendingCopy& copy) {
        if (copy.age < least_age) return false;
        std::memcpy(warp.shared->at(copy.to, copy.bytes, warp.first_thread + lane, true),
                    copy.data.data(), copy.bytes);
        return true;
      });
    });
  };
}

}  // namespace

Routine translate_access(Decoder& decoder) {
  if (decoder.is("ld") || decoder.is("st")) return load_or_store(decoder);
  if (!decoder.is("cp")) return nullptr;
  decoder.require({"async"});
  if (decoder.take("wait_all")) return finish_copies(0);
  if (decoder.take("wait_group")) return finish_copies(std::stoul(decoder.operand(0).words[0]) + 1);
  if (!decoder.take("commit_group")) return start_copy(decoder);
  return [](Warp& warp) {
    warp.for_each_lane([&](unsigned lane) {
      for (PendingCopy& copy : warp.copies[lane]) ++copy.age;
    });
  };
}

}  // namespace simulator
