// What threads do together: barriers, shuffles, and the matrix instructions.

#include <cstring>
#include <numeric>

#include "tests/simulator/address.h"

namespace simulator {
namespace {

using Flow = Instruction::Flow;

Instruction barrier(Decoder& decoder) {
  decoder.require({"sync"});
  if (decoder.take("warp")) {
    return {.routine =
                [](Warp& warp) {
                  if (warp.active == ~Mask{0})
                    warp.shared->pass_warp_barrier(warp.first_thread / kLanes);
                },
            .flow = Flow::WithWarp,
            .members = decoder[0]};
  }
  decoder.take("cta");
  decoder.take("aligned");
  if (decoder.operand_count() != 1 || decoder.operand(0).words[0] != "0") decoder.reject();
  return {.flow = Flow::Barrier};
}

/// The lane to read, and whether that is in range.
std::pair<int, bool> source_lane(char mode, int lane, uint64_t b, uint64_t c) {
  const auto step = static_cast<int>(b % kLanes);
  const auto segment = static_cast<int>((c >> 8U) % kLanes);
  const int last = (lane & segment) | (static_cast<int>(c % kLanes) & ~segment);
  if (mode == 'u') return {lane - step, lane - step >= last};
  int source = mode == 'd' ? lane + step : lane ^ step;
  if (mode == 'i') source = (lane & segment) | (step & ~segment);
  return {source, source <= last};
}

Instruction shuffle(Decoder& decoder) {
  decoder.require({"sync", "b32"});
  const std::string_view mode = decoder.take_any({"up", "down", "bfly", "idx"});
  if (mode.empty()) decoder.reject();
  const auto routine = [how = mode[0], to = decoder.registers(0), a = decoder[1], b = decoder[2],
                        c = decoder[3]](Warp& warp) {
    const Lanes values = warp.registers[a];
    warp.for_each_lane([&](unsigned lane) {
      const auto [source, is_in_range] = source_lane(
          how, static_cast<int>(lane), warp.registers[b][lane], warp.registers[c][lane]);
      const unsigned from = is_in_range ? source : lane;
      warp.registers[to[0]][lane] = ((warp.active >> from) & 1U) != 0 ? values[from] : UINT64_MAX;
      if (to.size() > 1) warp.registers[to[1]][lane] = is_in_range ? 1 : 0;
    });
  };
  return {.routine = routine, .flow = Flow::WithWarp, .members = decoder[4]};
}

/// Eight lanes name the rows of each 8 x 8 matrix of 16-bit elements, and four lanes take each row.
Instruction load_matrices(Decoder& decoder) {
  const std::vector<Register> to = decoder.registers(0);
  decoder.require({"sync", "aligned", "m8n8", "shared", "b16", "x" + std::to_string(to.size())});
  const auto routine = [to, transposes = decoder.take("trans"),
                        rows = Address(decoder, 1, Address::Space::Shared, 16)](Warp& warp) {
    std::array<std::array<uint16_t, 8>, kLanes> loaded;
    for (warp.lane = 0; warp.lane < 8 * to.size(); ++warp.lane) {
      const uint64_t address = rows.value(warp, warp.lane);
      // Two lanes stand for all that get a part of the row.
      warp.shared->at(address, 16, warp.first_thread + (warp.lane ^ 1U), false);
      std::memcpy(loaded[warp.lane].data(), rows.at(warp, warp.lane, false), 16);
    }
    warp.count_accesses(16, false);
    for (size_t matrix = 0; matrix < to.size(); ++matrix) {
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const auto element = [&](size_t column) -> uint64_t {
          return transposes ? loaded[(8 * matrix) + column][lane / 4]
                            : loaded[(8 * matrix) + (lane / 4)][column];
        };
        warp.registers[to[matrix]][lane] =
            element(lane % 4 * 2) | (element((lane % 4 * 2) + 1) << 16U);
      }
    }
  };
  return {.routine = routine, .flow = Flow::WithWarp};
}

/// D = A B + C, where D is 16 x 8, and the sum runs over eight registers' worth of elements.
class MatrixProduct {
 public:
  explicit MatrixProduct(Decoder& decoder)
      : d_(decoder.registers(0)),
        a_(decoder.registers(1)),
        b_(decoder.registers(2)),
        c_(decoder.registers(3)) {
    decoder.require({"sync", "aligned", "row", "col"});
    if (decoder.take("m16n8k8")) {
      decoder.require({"f32", "f32", "tf32", "tf32"});
    } else {
      const unsigned bits = decoder.take("m16n8k32") ? 8 : 16;
      if (bits == 16) decoder.require({"m16n8k16"});
      decoder.require({bits == 8 ? "s32" : "f32", bits == 8 ? "s32" : "f32"});
      types_[1] = decoder.take_type();
      types_[0] = decoder.take_type();
      for (const Type& type : types_) {
        if (type.bits != bits || type.is_real() != (bits == 16) ||
            (bits == 16 && type.kind != types_[0].kind))
          decoder.reject();
      }
    }
    if (d_.size() != 4 || a_.size() != 4 || b_.size() != 2 || c_.size() != 4) decoder.reject();
  }

  void operator()(Warp& warp) const {
    std::array<Row, 16> a = {};
    std::array<Row, 8> b = {};
    for (size_t lane = 0; lane < kLanes; ++lane) {
      for (size_t i = 0; i < 4; ++i)
        unpack(types_[0], warp.registers[a_[i]][lane], a[(lane / 4) + (i % 2 * 8)],
               (lane % 4) + (i / 2 * 4));
      for (size_t i = 0; i < 2; ++i)
        unpack(types_[1], warp.registers[b_[i]][lane], b[lane / 4], (lane % 4) + (i * 4));
    }
    for (size_t lane = 0; lane < kLanes; ++lane) {
      std::array<uint64_t, 4> totals = {};
      for (size_t i = 0; i < 4; ++i) {
        const uint64_t start = warp.registers[c_[i]][lane];
        const Row& row = a[(lane / 4) + (i / 2 * 8)];
        const Row& column = b[(lane % 4 * 2) + (i % 2)];
        const double sum = std::transform_reduce(row.begin(), row.begin() + 256 / types_[0].bits,
                                                 column.begin(), 0.0);
        totals[i] = types_[0].is_real() ? to_bits(static_cast<float>(from_bits<float>(start) + sum))
                                        : start + to_bits(static_cast<int64_t>(sum));
      }
      for (size_t i = 0; i < 4; ++i) warp.registers[d_[i]][lane] = totals[i];
    }
  }

 private:
  using Row = std::array<double, 32>;

  /// Of a TF32 register, the low 13 bits are ignored.
  static void unpack(Type type, uint64_t bits, Row& row, size_t word) {
    const size_t count = 32 / type.bits;
    for (size_t i = 0; i < count; ++i) {
      const uint64_t own = count == 1 ? bits & ~uint64_t{0x1fff} : bits >> (i * type.bits);
      row[(count * word) + i] = type.is_real()
                                    ? real_from_bits(type, own)
                                    : static_cast<double>(static_cast<int64_t>(type.extend(own)));
    }
  }

  std::vector<Register> d_;
  std::vector<Register> a_;
  std::vector<Register> b_;
  std::vector<Register> c_;
  std::array<Type, 2> types_{{{Type::Kind::Float, 32}, {Type::Kind::Float, 32}}};
};

}  // namespace

std::optional<Instruction> translate_collective(Decoder& decoder) {
  if (decoder.is("bar") || decoder.is("barrier")) return barrier(decoder);
  if (decoder.is("shfl")) return shuffle(decoder);
  if (decoder.is("ldmatrix")) return load_matrices(decoder);
  if (decoder.is("mma"))
    return Instruction{.routine = MatrixProduct(decoder), .flow = Flow::WithWarp};
  return std::nullopt;
}

}  // namespace simulator
