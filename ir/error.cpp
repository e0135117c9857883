#include "ir/error.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <numeric>

namespace tilewright {
namespace {

bool same_letter(char a, char b) {
  return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b));
}

/// Edits that turn `a` into `b`, ignoring case. Swapping two neighbours is one edit.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replace = previous[j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1);
      row[j] = std::min({replace, previous[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

void internal_error(std::string_view what, std::source_location where) {
  const std::string file = std::filesystem::path(where.file_name()).filename();
  throw InternalError(fmt::format("{} ({}:{})", what, file, where.line()));
}

std::string quote(std::string_view name) {
  std::string text = "'";
  for (const char letter : name) {
    const auto code = static_cast<unsigned char>(letter);
    text += code < 0x20 || code == 0x7f ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return text + "'";
}

std::string suggest(std::string_view name, const std::vector<std::string>& known) {
  constexpr size_t kLongestName = 256;
  const std::string* closest = nullptr;
  size_t limit = ((name.size() + 1) / 3) + 1;
  for (const std::string& candidate : known) {
    if (std::max(name.size(), candidate.size()) > kLongestName) continue;
    if (const size_t distance = edit_distance(name, candidate); distance < limit) {
      limit = distance;
      closest = &candidate;
    }
  }
  return closest != nullptr ? fmt::format("; did you mean {}?", quote(*closest)) : "";
}

}  // namespace tilewright
