// What the translation of each family of instructions works with.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include "tests/simulator/fault.h"
#include "tests/simulator/machine.h"

namespace simulator {

struct Type {
  enum class Kind : uint8_t { Bits, Unsigned, Signed, Float, BFloat, Predicate };

  Kind kind;
  unsigned bits;

  [[nodiscard]] bool is_real() const { return kind == Kind::Float || kind == Kind::BFloat; }
  /// The low bits of `value`, with their sign or zeros above them.
  [[nodiscard]] uint64_t extend(uint64_t value) const {
    const unsigned spare = 64 - bits;
    return kind == Kind::Signed
               ? static_cast<uint64_t>(static_cast<int64_t>(value << spare) >> spare)
               : value << spare >> spare;
  }
};

/// One statement. A translation takes the modifiers that it honours; any that is left is an error.
class Decoder {
 public:
  using Resolve = std::function<Register(const std::string&)>;

  Decoder(const Statement& statement, Kernel& kernel, const Resolve& resolve)
      : statement_(statement), kernel_(kernel), resolve_(resolve), left_(statement.modifiers) {}

  [[nodiscard]] const std::string& opcode() const { return statement_.opcode; }
  [[nodiscard]] bool is(std::string_view name) const { return opcode() == name; }
  [[nodiscard]] Kernel& kernel() { return kernel_; }

  bool take(std::string_view modifier);
  /// The first of them that it has, or "".
  std::string_view take_any(std::initializer_list<std::string_view> modifiers);
  void require(std::initializer_list<std::string_view> modifiers);
  /// The last modifier.
  Type take_type();
  void expect_all_taken() const;

  [[nodiscard]] size_t operand_count() const { return statement_.operands.size(); }
  [[nodiscard]] const Operand& operand(size_t position) const;
  [[nodiscard]] std::vector<Register> registers(size_t position) const;
  /// A single register or number.
  [[nodiscard]] Register operator[](size_t position) const;

  [[noreturn]] void reject() const;

 private:
  const Statement& statement_;
  Kernel& kernel_;
  const Resolve& resolve_;
  std::vector<std::string> left_;
};

template <typename Value>
Value from_bits(uint64_t bits) {
  if constexpr (std::is_same_v<Value, float>) {
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  } else if constexpr (std::is_same_v<Value, double>) {
    return std::bit_cast<double>(bits);
  } else {
    return static_cast<Value>(bits);
  }
}

inline uint64_t to_bits(float value) { return std::bit_cast<uint32_t>(value); }
inline uint64_t to_bits(double value) { return std::bit_cast<uint64_t>(value); }
uint64_t to_bits(std::integral auto value) { return static_cast<uint64_t>(value); }

/// Operand 0 = `compute` of the operands after it, which are read as `Values`.
template <typename... Values>
Routine lanewise(const Decoder& decoder, const auto& compute) {
  if (decoder.operand_count() != sizeof...(Values) + 1) decoder.reject();
  return [&]<size_t... Positions>(std::index_sequence<Positions...>) -> Routine {
    return [compute, to = decoder[0], from = std::array{decoder[Positions + 1]...}](Warp& warp) {
      Lanes* const registers = warp.registers.data();
      Lanes results;
      for (unsigned lane = 0; lane < kLanes; ++lane) {
        results[lane] = to_bits(compute(from_bits<Values>(registers[from[Positions]][lane])...));
      }
      if (warp.active == ~Mask{0}) {
        registers[to] = results;
      } else {
        warp.for_each_lane([&](unsigned lane) { registers[to][lane] = results[lane]; });
      }
    };
  }(std::index_sequence_for<Values...>());
}

/// `setp`, whose comparison is `holds`.
template <typename Value>
Routine comparison(Decoder& decoder, const auto& holds) {
  const std::string_view join = decoder.take_any({"and", "or", "xor"});
  if (join.empty()) return lanewise<Value, Value>(decoder, holds);
  if (decoder.operand(3).is_negated) decoder.reject();
  return lanewise<Value, Value, bool>(
      decoder, [holds, how = join[0]](Value a, Value b, bool other) {
        const bool first = holds(a, b);
        return how == 'x' ? first != other : (first && other) || (how == 'o' && (first || other));
      });
}

/// The value of any kind of float, and the nearest one to a value.
double real_from_bits(Type type, uint64_t bits);
uint64_t real_to_bits(Type type, long double value);

// The families. The first two are for instructions with one type; the others return nothing for an
// opcode that is not theirs.
Routine translate_integers(Decoder& decoder, Type type);
Routine translate_reals(Decoder& decoder, Type type);
Routine translate_move(Decoder& decoder);
Routine translate_access(Decoder& decoder);
std::optional<Instruction> translate_collective(Decoder& decoder);

}  // namespace simulator
