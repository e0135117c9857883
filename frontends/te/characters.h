// UTF-8 text as a terminal shows it.
#pragma once

#include <string>
#include <string_view>

namespace tilewright::te {

struct Character {
  /// U+FFFD for a byte that is not UTF-8, as in a comment saved as Latin-1.
  char32_t code = 0;
  size_t bytes = 1;
};

/// `text` must not be empty.
Character first_character(std::string_view text);
size_t count_characters(std::string_view text);

/// `line`, and under it a caret at the byte `column`. Of a long line only the part around the caret
/// is shown.
std::string underline(std::string_view line, size_t column);

}  // namespace tilewright::te
