#include "frontends/te/characters.h"

#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Unicode.h>
#include <algorithm>
#include <vector>

namespace tilewright::te {
namespace {

struct Glyph {
  std::string_view text;
  size_t width = 1;
};

/// A tab becomes spaces, because terminals disagree about its width.
Glyph glyph_of(char32_t code, std::string_view bytes) {
  if (code == '\t') return {"    ", 4};
  const int width = llvm::sys::unicode::columnWidthUTF8(bytes);
  return width < 0 ? Glyph{"?"} : Glyph{bytes, static_cast<size_t>(width)};
}

std::vector<Glyph> glyphs_of(std::string_view text) {
  std::vector<Glyph> glyphs;
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    glyphs.push_back(glyph_of(code, text.substr(0, bytes)));
    text.remove_prefix(bytes);
  }
  return glyphs;
}

}  // namespace

Character first_character(std::string_view text) {
  const auto* start = reinterpret_cast<const llvm::UTF8*>(text.data());
  const llvm::UTF8* end = start;
  llvm::UTF32 code = 0;
  if (llvm::convertUTF8Sequence(&end, start + text.size(), &code, llvm::strictConversion) !=
      llvm::conversionOK) {
    return {U'\ufffd'};
  }
  return {code, static_cast<size_t>(end - start)};
}

size_t count_characters(std::string_view text) { return glyphs_of(text).size(); }

std::string underline(std::string_view line, size_t column) {
  constexpr size_t kMostShown = 100;
  constexpr std::string_view kIndent = "    ";
  constexpr Glyph kCut = {"...", 3};
  std::vector<Glyph> glyphs = glyphs_of(line);
  const size_t caret = count_characters(line.substr(0, column));
  const size_t end = std::min(std::max(caret + kMostShown / 2, kMostShown), glyphs.size());
  const size_t first = end - std::min(end, kMostShown);
  if (first > 0) glyphs[first] = kCut;
  if (end < glyphs.size()) glyphs[end - 1] = kCut;

  std::string shown(kIndent);
  std::string margin(kIndent);
  for (size_t i = first; i < end; ++i) {
    shown += glyphs[i].text;
    if (i < caret) margin.append(glyphs[i].width, ' ');
  }
  return shown + "\n" + margin + "^";
}

}  // namespace tilewright::te
