// Cutting a kernel file into tokens.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "frontends/te/source.h"

namespace tilewright::te {

struct Token {
  enum class Kind : uint8_t { Name, Number, String, Sign, LineEnd, FileEnd };

  Kind kind;
  /// A view of the source. A string has its quotes.
  std::string_view text;
  Offset at = 0;
};

/// Drops comments, empty lines and the line ends inside ( ) and [ ]. In the result those brackets
/// match, and the last line has its LineEnd before the FileEnd.
std::vector<Token> tokenize(const Source& source);

inline bool is_hexadecimal(std::string_view number) {
  return number.starts_with("0x") || number.starts_with("0X");
}

}  // namespace tilewright::te
