// How C spells types, numbers and bytes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ir/scalar.h"

namespace tilewright::c {

/// How tightly the outermost operator of an expression binds, loosest first.
enum class Binding : uint8_t { Choice, Logic, Comparison, Sum, Product, Prefix, Primary };

/// An expression without side effects.
struct Fragment {
  std::string text;
  Binding binding = Binding::Primary;

  /// The text, in parentheses if it binds less tightly than `least`.
  [[nodiscard]] std::string at(Binding least) const {
    return binding < least ? "(" + text + ")" : text;
  }
};

/// `a sign b`, for an operator that groups from the left.
Fragment infix(const Fragment& a, std::string_view sign, const Fragment& b, Binding binding);

/// A 16-bit float is its bit pattern. A boolean is a byte in memory, and an int in an expression.
std::string memory_type(DType type);
std::string value_type(DType type);

Fragment literal(const Scalar& value);
Fragment literal(int64_t value);

/// Appends a string literal that stands for `bytes`, whatever they are.
void append_string_literal(std::string& text, std::string_view bytes);

}  // namespace tilewright::c
