#include "codegen/c/spelling.h"

#include <cmath>
#include <limits>

#include "ir/error.h"

namespace tilewright::c {
namespace {

Fragment number(std::string text) {
  const Binding binding = text.starts_with('-') ? Binding::Prefix : Binding::Primary;
  return {std::move(text), binding};
}

Fragment float_literal(const Scalar& value) {
  const double real = value.real();
  const bool is_single = value.type() == DType::F32;
  if (!std::isfinite(real)) {
    const std::string name = std::isnan(real) ? "NAN" : "INFINITY";
    return {fmt::format("{}{}{}", real < 0 ? "-" : "", is_single ? "" : "(double)", name),
            Binding::Prefix};
  }
  // The fewest digits that read back as the same value.
  std::string digits =
      is_single ? fmt::format("{}", static_cast<float>(real)) : fmt::format("{}", real);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return number(is_single ? digits + "f" : digits);
}

}  // namespace

Fragment infix(const Fragment& a, std::string_view sign, const Fragment& b, Binding binding) {
  const auto tighter = static_cast<Binding>(static_cast<int>(binding) + 1);
  return {fmt::format("{} {} {}", a.at(binding), sign, b.at(tighter)), binding};
}

std::string memory_type(DType type) {
  if (type == DType::Bool) return "uint8_t";
  if (is_half(type)) return "uint16_t";
  if (is_float(type)) return type == DType::F32 ? "float" : "double";
  return fmt::format("{}_t", numpy_name(type));
}

std::string value_type(DType type) { return type == DType::Bool ? "int" : memory_type(type); }

Fragment literal(const Scalar& value) {
  const DType type = value.type();
  if (is_half(type)) return {fmt::format("{:#06x}", value.bits())};
  if (is_float(type)) return float_literal(value);
  if (type == DType::U32 || type == DType::U64) return {fmt::format("{}u", value.bits())};
  return literal(value.integer());
}

Fragment literal(int64_t value) {
  // C reads a negative number as a minus before a positive one, which must fit.
  if (value == std::numeric_limits<int64_t>::min()) return {"INT64_MIN"};
  return number(std::to_string(value));
}

void append_string_literal(std::string& text, std::string_view bytes) {
  text += '"';
  for (size_t i = 0; i < bytes.size(); ++i) {
    const auto code = static_cast<unsigned char>(bytes[i]);
    if (code >= ' ' && code <= '~') {
      // Two question marks would start a trigraph.
      if (code == '"' || code == '\\' || code == '?') text += '\\';
      text += bytes[i];
      continue;
    }
    // An octal escape ends after three digits; a hexadecimal one would swallow what follows.
    const bool is_before_digit = i + 1 < bytes.size() && bytes[i + 1] >= '0' && bytes[i + 1] <= '9';
    text += '\\';
    for (const int shift : {6, 3, 0}) {
      if (shift > 0 && code >> shift == 0 && !is_before_digit) continue;
      text += static_cast<char>('0' + ((code >> shift) & 7));
    }
  }
  text += '"';
}

}  // namespace tilewright::c
