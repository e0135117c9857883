#include "ir/support.h"

#include <atomic>

namespace tilewright {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_word_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || is_digit(letter) ||
         letter == '_';
}

}  // namespace

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

int64_t next_id() {
  static std::atomic<int64_t> last = 0;
  return ++last;
}

bool is_identifier(std::string_view name) {
  return !name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, is_word_letter);
}

std::string NameSupply::fresh(std::string_view wanted) {
  std::string base(wanted);
  std::ranges::replace_if(base, [](char letter) { return !is_word_letter(letter); }, '_');
  if (!is_identifier(base)) base.insert(0, "t");
  std::string name = base;
  while (!taken_.insert(name).second) {
    name = base + "_" + std::to_string(++last_numbers_.try_emplace(base, 1).first->second);
  }
  return name;
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  while (text.starts_with(kMark)) text.remove_prefix(kMark.size());
  return text;
}

}  // namespace tilewright
