// From an entry's text to its instructions: registers, variables, and the choice of a family.

#include <algorithm>
#include <cctype>
#include <unordered_map>

#include "tests/simulator/decoder.h"

namespace simulator {
namespace {

constexpr size_t kMostSharedBytes = size_t{48} << 10U;
/// Around each shared variable, so that running off one is seen.
constexpr size_t kGapBytes = 1024;

size_t round_up(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

std::optional<uint64_t> number_in(const std::string& word) {
  if (word[0] != '-' && std::isdigit(static_cast<unsigned char>(word[0])) == 0) return std::nullopt;
  const bool is_real = word.size() > 2 && word[0] == '0' &&
                       std::string_view("fFdD").find(word[1]) != std::string_view::npos;
  return is_real ? std::strtoull(word.c_str() + 2, nullptr, 16)
                 : std::strtoull(word.c_str(), nullptr, 0);
}

class Translator {
 public:
  explicit Translator(Entry entry) : kernel_{std::move(entry)} {}

  Kernel run() && {
    place_variables();
    const Decoder::Resolve resolve = [this](const std::string& word) { return register_for(word); };
    for (const Statement& statement : kernel_.text.statements) {
      Decoder decoder(statement, kernel_, resolve);
      Instruction instruction = decode(decoder);
      decoder.expect_all_taken();
      if (!statement.guard.words.empty()) instruction.guard = resolve(statement.guard.words[0]);
      instruction.is_guard_negated = statement.guard.is_negated;
      kernel_.instructions.push_back(std::move(instruction));
      const Instruction& last = kernel_.instructions.back();
      for (size_t i = last.target;
           last.flow == Instruction::Flow::Branch && i < kernel_.instructions.size(); ++i)
        kernel_.instructions[i].is_in_loop = true;
    }
    kernel_.instructions.push_back({.flow = Instruction::Flow::Exit});
    return std::move(kernel_);
  }

 private:
  [[nodiscard]] bool mentions(const std::string& name) const {
    return std::ranges::any_of(kernel_.text.statements, [&](const Statement& statement) {
      return std::ranges::any_of(statement.operands,
                                 [&](const Operand& each) { return each.words[0] == name; });
    });
  }

  void place_variables() {
    const auto end_of = [](const std::vector<SharedMemory::Range>& ranges) {
      return ranges.empty() ? 0 : ranges.back().start + ranges.back().bytes;
    };
    size_t& shared_bytes = kernel_.static_bytes;
    std::vector<Variable> variables = kernel_.text.variables;
    std::ranges::partition(variables, [](const Variable& each) { return each.bytes > 0; });
    for (const auto& [space, name, bytes, alignment] : variables) {
      if (space == "param") {
        kernel_.parameters.push_back(
            {addresses_[name] = round_up(end_of(kernel_.parameters), alignment), bytes});
      } else if (space == "local") {
        addresses_[name] = round_up(kernel_.local_bytes, alignment);
        kernel_.local_bytes = addresses_[name] + bytes;
      } else if (mentions(name)) {
        // Aligned no better than it asks, so that an access which needs more fails.
        addresses_[name] = round_up(end_of(kernel_.shared) + kGapBytes, kGapBytes) + alignment;
        if (bytes > 0) kernel_.shared.push_back({addresses_[name], bytes});
        if (bytes == 0) kernel_.dynamic_start = addresses_[name];
        shared_bytes = round_up(shared_bytes, alignment) + bytes;
      }
    }
    if (shared_bytes > kMostSharedBytes)
      throw Fault(kInvalidPtx, kernel_.text.name + " has too much shared memory");
    kernel_.most_dynamic_bytes = kMostSharedBytes - shared_bytes;
  }

  [[nodiscard]] bool is_declared(const std::string& word) const {
    const std::map<std::string, int>& declared = kernel_.text.registers;
    if (word == "_" || declared.contains(word)) return true;
    const size_t digits = word.find_last_not_of("0123456789") + 1;
    const auto family = declared.find(word.substr(0, digits));
    return family != declared.end() && std::stoi(word.substr(digits)) < family->second;
  }

  Register register_for(const std::string& word) {
    const auto [entry, is_new] = registers_.try_emplace(word, kernel_.register_count);
    if (!is_new) return entry->second;
    if (const std::optional<uint64_t> number =
            addresses_.contains(word) ? addresses_.at(word) : number_in(word)) {
      kernel_.constants.emplace_back(entry->second, *number);
    } else if (!is_declared(word)) {
      const std::string stem = word.substr(0, word.find('.'));
      const std::array known{"%tid", "%ntid", "%ctaid", "%nctaid", "%laneid"};
      if (std::ranges::find(known, stem) == known.end())
        throw Fault(kInvalidPtx, "an unknown name: " + word);
      kernel_.specials.emplace_back(entry->second, word);
    }
    return kernel_.register_count++;
  }

  Instruction decode(Decoder& decoder) const {
    if (decoder.is("ret") || decoder.is("exit")) return {.flow = Instruction::Flow::Exit};
    if (decoder.is("trap")) return {[](Warp&) { throw Fault(kLaunchFailed, "the kernel traps"); }};
    if (decoder.is("bra")) {
      decoder.take("uni");
      const auto label = kernel_.text.labels.find(decoder.operand(0).words[0]);
      if (label == kernel_.text.labels.end()) decoder.reject();
      return {.flow = Instruction::Flow::Branch, .target = label->second};
    }
    if (std::optional<Instruction> collective = translate_collective(decoder)) return *collective;
    for (const auto family : {translate_access, translate_move}) {
      if (Routine routine = family(decoder)) return {routine};
    }
    const Type type = decoder.take_type();
    return {type.is_real() ? translate_reals(decoder, type) : translate_integers(decoder, type)};
  }

  Kernel kernel_;
  std::unordered_map<std::string, Register> registers_;
  std::unordered_map<std::string, uint64_t> addresses_;
};

}  // namespace

Kernel translate(Entry entry) { return Translator(std::move(entry)).run(); }

bool Decoder::take(std::string_view modifier) {
  const auto found = std::ranges::find(left_, modifier);
  if (found == left_.end()) return false;
  left_.erase(found);
  return true;
}

std::string_view Decoder::take_any(std::initializer_list<std::string_view> modifiers) {
  const auto* found =
      std::ranges::find_if(modifiers, [&](std::string_view each) { return take(each); });
  return found != modifiers.end() ? *found : "";
}

void Decoder::require(std::initializer_list<std::string_view> modifiers) {
  if (!std::ranges::all_of(modifiers, [&](std::string_view each) { return take(each); })) reject();
}

Type Decoder::take_type() {
  using enum Type::Kind;
  static const std::map<std::string, Type> types = {
      {"pred", {Predicate, 1}}, {"b8", {Bits, 8}},       {"b16", {Bits, 16}},
      {"b32", {Bits, 32}},      {"b64", {Bits, 64}},     {"u8", {Unsigned, 8}},
      {"u16", {Unsigned, 16}},  {"u32", {Unsigned, 32}}, {"u64", {Unsigned, 64}},
      {"s8", {Signed, 8}},      {"s16", {Signed, 16}},   {"s32", {Signed, 32}},
      {"s64", {Signed, 64}},    {"f16", {Float, 16}},    {"f32", {Float, 32}},
      {"f64", {Float, 64}},     {"bf16", {BFloat, 16}}};
  if (left_.empty() || !types.contains(left_.back())) reject();
  const Type type = types.at(left_.back());
  left_.pop_back();
  return type;
}

void Decoder::expect_all_taken() const {
  if (!left_.empty()) reject();
}

const Operand& Decoder::operand(size_t position) const {
  if (position >= operand_count()) reject();
  return statement_.operands[position];
}

std::vector<Register> Decoder::registers(size_t position) const {
  std::vector<Register> list;
  for (const std::string& word : operand(position).words) list.push_back(resolve_(word));
  return list;
}

Register Decoder::operator[](size_t position) const {
  if (operand(position).words.size() != 1 || operand(position).is_negated) reject();
  return registers(position).front();
}

void Decoder::reject() const {
  throw Fault(kInvalidPtx, "an unknown instruction: " + statement_.text);
}

}  // namespace simulator
