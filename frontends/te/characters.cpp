#include "frontends/te/characters.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>
#include <vector>

namespace tilewright::te {
namespace {

constexpr char32_t kInvalid = 0xfffd;

using Range = std::pair<char32_t, char32_t>;

/// Controls, and the marks that turn the direction of writing.
constexpr auto kUnprintable = std::to_array<Range>(
    {{0, 0x1f}, {0x7f, 0x9f}, {0x2028, 0x202e}, {0x2066, 0x2069}, {kInvalid, kInvalid}});
/// Accents that combine, joiners and selectors.
constexpr auto kWithoutWidth =
    std::to_array<Range>({{0x300, 0x36f}, {0x200b, 0x200f}, {0xfe00, 0xfe0f}, {0xfeff, 0xfeff}});
/// East Asian scripts and emoji.
constexpr auto kDoubleWidth = std::to_array<Range>({{0x1100, 0x115f},
                                                    {0x2e80, 0xa4cf},
                                                    {0xac00, 0xd7a3},
                                                    {0xf900, 0xfaff},
                                                    {0xff00, 0xff60},
                                                    {0x1f300, 0x1faff},
                                                    {0x20000, 0x3fffd}});

struct Glyph {
  std::string_view text;
  size_t width = 1;
};

/// A tab becomes spaces, because terminals disagree about its width.
Glyph glyph_of(char32_t code, std::string_view bytes) {
  const auto holds = [&](const Range& range) {
    return range.first <= code && code <= range.second;
  };
  if (code == '\t') return {"    ", 4};
  if (std::ranges::any_of(kUnprintable, holds)) return {"?"};
  if (std::ranges::any_of(kWithoutWidth, holds)) return {bytes, 0};
  return {bytes, std::ranges::any_of(kDoubleWidth, holds) ? 2U : 1U};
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
  const auto lead = static_cast<unsigned char>(text.front());
  const size_t bytes = std::countl_one(lead);
  if (bytes == 0) return {lead};
  if (bytes == 1 || bytes > std::min<size_t>(4, text.size())) return {kInvalid};
  char32_t code = lead & (0x7fU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    const auto bits = static_cast<unsigned char>(byte);
    if (std::countl_one(bits) != 1) return {kInvalid};
    code = (code << 6U) | (bits & 0x3fU);
  }
  constexpr auto kLeast = std::to_array<char32_t>({0x80, 0x800, 0x10000});
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  if (code < kLeast.at(bytes - 2) || code > 0x10ffff || is_surrogate) return {kInvalid};
  return {code, bytes};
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
