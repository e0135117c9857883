#include "codegen/c/helpers.h"

#include <map>
#include <set>
#include <vector>

#include "codegen/c/spelling.h"
#include "ir/error.h"
#include "ir/support.h"

namespace tilewright::c {
namespace {

/// A function for each type of a family. In the text, {t} is the type's name and {T} its C type.
/// {U} is an unsigned type that holds it and is not promoted to int, and {f} is libm's suffix.
struct Pattern {
  std::string_view result;
  std::string_view verb;
  std::string_view parameters;
  std::string_view body;
};

constexpr std::string_view kOne = "{T} a";
constexpr std::string_view kTwo = "{T} a, {T} b";

// Comparisons and bitwise operations are functions so that no operand can draw a warning.
const std::vector<Pattern> for_integers = {
    {"{T}", "add", kTwo, "return ({T})(({U})a + ({U})b);"},
    {"{T}", "sub", kTwo, "return ({T})(({U})a - ({U})b);"},
    {"{T}", "mul", kTwo, "return ({T})(({U})a * ({U})b);"},
    {"{T}", "neg", kOne, "return ({T})(0 - ({U})a);"},
    {"{T}", "min", kTwo, "return a < b ? a : b;"},
    {"{T}", "max", kTwo, "return a > b ? a : b;"},
    {"int", "equal", kTwo, "return a == b;"},
    {"int", "differ", kTwo, "return a != b;"},
    {"int", "less", kTwo, "return a < b;"},
    {"int", "at_most", kTwo, "return a <= b;"},
    {"{T}", "and", kTwo, "return a & b;"},
    {"{T}", "or", kTwo, "return a | b;"},
    {"{T}", "xor", kTwo, "return a ^ b;"},
    {"{T}", "not", kOne, "return ({T})~a;"},
    {"{T}", "shift_left", kTwo, "return ({T})(({U})b < {bits} ? ({U})a << b : 0);"},
    {"{T}", "popcount", kOne, R"(
  uint64_t sums = (uint{bits}_t)a;
  sums -= sums >> 1 & 0x5555555555555555u;
  sums = (sums & 0x3333333333333333u) + (sums >> 2 & 0x3333333333333333u);
  return ({T})(((sums + (sums >> 4)) & 0x0f0f0f0f0f0f0f0fu) * 0x0101010101010101u >> 56);
)"},
};

const std::vector<Pattern> for_signed = {
    {"{T}", "abs", kOne, "return a < 0 ? tw_neg_{t}(a) : a;"},
    {"{T}", "div", kTwo, R"(
  if (b == 0 || b == -1) return tw_mul_{t}(a, b);
  return ({T})(a / b - (a % b != 0 && (a < 0) != (b < 0)));
)"},
    {"{T}", "mod", kTwo, R"(
  if (b == 0 || b == -1) return 0;
  return ({T})(a % b != 0 && (a < 0) != (b < 0) ? a % b + b : a % b);
)"},
    {"{T}", "shift_right", kTwo, R"(
  const int count = ({U})b < {bits} ? (int)b : {bits} - 1;
  return ({T})(a < 0 ? ~(~a >> count) : a >> count);
)"},
    {"{T}", "{t}_from", "{F} a", R"(
  if (a != a) return 0;
  if (a <= -({F})0x1p{bits} / 2) return INT{bits}_MIN;
  return a >= ({F})0x1p{bits} / 2 ? INT{bits}_MAX : ({T})a;
)"},
};

const std::vector<Pattern> for_unsigned = {
    {"{T}", "abs", kOne, "return a;"},
    {"{T}", "div", kTwo, "return ({T})(b == 0 ? 0 : a / b);"},
    {"{T}", "mod", kTwo, "return ({T})(b == 0 ? 0 : a % b);"},
    {"{T}", "shift_right", kTwo, "return ({T})(b < {bits} ? a >> b : 0);"},
    {"{T}", "{t}_from", "{F} a", R"(
  if (!(a > 0)) return 0;
  return a >= ({F})0x1p{bits} ? UINT{bits}_MAX : ({T})a;
)"},
};

const std::vector<Pattern> for_floats = {
    {"{T}", "min", kTwo, R"(
  const {T} least = a < b ? a : b;
  return a != a ? a : least;
)"},
    {"{T}", "max", kTwo, R"(
  const {T} most = a > b ? a : b;
  return a != a ? a : most;
)"},
    {"{T}", "sigmoid", kOne, R"(
  const {T} small = exp{f}(-fabs{f}(a));
  return (a < 0 ? small : 1) / (1 + small);
)"},
    {"{T}", "accumulate", "{T} a, {T} b, {T} total", R"(
#if TW_HAS_FMA
  return fma{f}(a, b, total);
#else
  return a * b + total;
#endif
)"},
    {"{U}", "bits_of", kOne, R"(
  const union {{ {T} value; {U} bits; }} both = {{a}};
  return both.bits;
)"},
    {"{T}", "bits_as", "{U} a", R"(
  const union {{ {U} bits; {T} value; }} both = {{a}};
  return both.value;
)"},
};

// These do what codegen/math/widen_halves.cpp does.
const std::vector<Pattern> for_f16 = {
    {"float", "f32_from", kOne, R"(
  const uint32_t field = a & 0x7c00u;
  const uint32_t rebased = ((uint32_t)(a & 0x7fff) << 13) + (112u << 23);
  const uint32_t denormal = tw_bits_of_f32(tw_bits_as_f32(rebased + (1u << 23)) - 0x1p-14f);
  const uint32_t other = field == 0x7c00 ? rebased + (112u << 23) : rebased;
  return tw_bits_as_f32((field == 0 ? denormal : other) | (uint32_t)(a & 0x8000) << 16);
)"},
};

const std::vector<Pattern> for_bf16 = {
    {"float", "f32_from", kOne, "return tw_bits_as_f32((uint32_t)a << 16);"},
};

const std::vector<Pattern> for_f32 = {
    {"uint16_t", "f16_from", kOne, R"(
  const uint32_t rebased = tw_bits_of_f32(fabsf(a)) - (112u << 23);
  const uint32_t normal = (rebased + 0xfff + (rebased >> 13 & 1)) >> 13;
  /* The last bit of a sum with 0.5 is worth as much as the last bit of a denormal. */
  const uint32_t denormal = tw_bits_of_f32(fabsf(a) + 0.5f) - tw_bits_of_f32(0.5f);
  const uint32_t size = fabsf(a) < 0x1p-14f ? denormal : normal < 0x7c00 ? normal : 0x7c00;
  return (uint16_t)((a != a ? 0x7e00 : size) | (tw_bits_of_f32(a) >> 16 & 0x8000));
)"},
    {"uint16_t", "bf16_from", kOne, R"(
  const uint32_t bits = tw_bits_of_f32(a);
  return (uint16_t)(a != a ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
)"},
};

const std::vector<Pattern> for_f64 = {
    {"float", "round_to_odd", kOne, R"(
  /* Rounding to nearest twice could invent a tie, so an inexact value is marked in its last bit. */
  const double nearest = fabs((double)(float)a);
  const uint32_t bits = tw_bits_of_f32((float)a);
  return tw_bits_as_f32(nearest > fabs(a) ? (bits - 1) | 1 : nearest < fabs(a) ? bits | 1 : bits);
)"},
};

using Definitions = std::map<std::string, std::string, std::less<>>;

/// A function is named for its operand's type. For a conversion, that is `operand`, spelled {F}.
void define(const Pattern& pattern, DType type, DType operand, Definitions& definitions) {
  const auto fill = [&](std::string_view text) {
    return fmt::format(fmt::runtime(text), fmt::arg("t", to_string(type)),
                       fmt::arg("T", value_type(type)), fmt::arg("F", value_type(operand)),
                       fmt::arg("U", byte_size(type) == 8 ? "uint64_t" : "uint32_t"),
                       fmt::arg("bits", byte_size(type) * 8),
                       fmt::arg("f", type == DType::F32 ? "f" : ""));
  };
  const std::string name = fmt::format("tw_{}_{}", fill(pattern.verb), to_string(operand));
  const std::string_view gap = pattern.body.starts_with('\n') ? "" : " ";
  definitions[name] = fmt::format("static inline {} {}({}) {{{}{}{}}}\n", fill(pattern.result),
                                  name, fill(pattern.parameters), gap, fill(pattern.body), gap);
}

Definitions define_all() {
  Definitions definitions;
  const auto add = [&](const std::vector<Pattern>& patterns, const std::vector<DType>& types) {
    for (const Pattern& pattern : patterns) {
      const bool converts_floats = pattern.parameters.starts_with("{F}");
      for (const DType type : types) {
        define(pattern, type, converts_floats ? DType::F32 : type, definitions);
        if (converts_floats) define(pattern, type, DType::F64, definitions);
      }
    }
  };
  using enum DType;
  add(for_integers, {I8, I16, I32, I64, U8, U16, U32, U64});
  add(for_signed, {I8, I16, I32, I64});
  add(for_unsigned, {U8, U16, U32, U64});
  add(for_floats, {F32, F64});
  add(for_f16, {F16});
  add(for_bf16, {BF16});
  add(for_f32, {F32});
  add(for_f64, {F64});
  return definitions;
}

/// Appends each helper that `source` calls, after those that it calls in turn.
void add_called(std::string_view source, std::set<std::string_view>& added, std::string& text) {
  static const Definitions definitions = define_all();
  for (size_t at = source.find("tw_"); at != std::string_view::npos;
       at = source.find("tw_", at + 1)) {
    const size_t end = source.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_", at);
    // A user's name may end like a helper's, but no parenthesis follows it.
    if (end == std::string_view::npos || source[end] != '(') continue;
    const auto found = definitions.find(source.substr(at, end - at));
    if (found == definitions.end() || !added.insert(found->first).second) continue;
    add_called(found->second, added, text);
    text += found->second;
  }
}

}  // namespace

std::string helpers_for(std::string_view source) {
  std::set<std::string_view> added;
  std::string text;
  add_called(source, added, text);
  return text;
}

}  // namespace tilewright::c
