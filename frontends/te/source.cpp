#include "frontends/te/source.h"

#include <algorithm>

#include "frontends/file_checks.h"
#include "frontends/input_file.h"
#include "frontends/te/characters.h"
#include "frontends/te/limits.h"
#include "ir/support.h"

namespace tilewright::te {
namespace {

void check_is_text(std::string_view bytes) {
  check_is_not_foreign(bytes);
  if (bytes.find('\0') != std::string_view::npos) {
    refuse("this is a binary file, but a .te file is text; check the path and its ending");
  }
  if (bytes.size() > kMostFileBytes) {
    refuse("the file has more than {} bytes; keep weights in .npy files, and load them",
           kMostFileBytes);
  }
}

std::string with_plain_line_ends(std::string_view bytes) {
  std::string text;
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (!bytes.substr(i).starts_with("\r\n")) text += bytes[i] == '\r' ? '\n' : bytes[i];
  }
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

}  // namespace

Source::Source(std::filesystem::path path, std::string_view bytes) : path_(std::move(path)) {
  if (!path_.empty()) in_context(path_.string(), [&] { check_is_text(bytes); });
  text_ = with_plain_line_ends(without_byte_order_mark(bytes));
  for (Offset at = 0; at < text_.size(); at = text_.find('\n', at) + 1) line_starts_.push_back(at);
}

Source Source::read(const std::filesystem::path& path) {
  std::ifstream file = in_context(path.string(), [&] { return open_input(path); });
  std::string bytes(kMostFileBytes + 1, '\0');  // One more, so that too many show.
  file.read(bytes.data(), std::ssize(bytes));
  bytes.resize(file.gcount());
  return {path, bytes};
}

size_t Source::line(Offset at) const {
  return std::ranges::upper_bound(line_starts_, at) - line_starts_.begin();
}

SourcePlace Source::place(Offset at) const {
  if (path_.empty()) return {};
  const Offset start = line_starts_[line(at) - 1];
  const std::string_view whole = text().substr(start, text_.find('\n', start) - start);
  const size_t column = count_characters(whole.substr(0, at - start)) + 1;
  return {fmt::format("{}:{}:{}", path_.string(), line(at), column), underline(whole, at - start)};
}

void Source::throw_at(Offset at, std::string_view message) const {
  if (path_.empty()) throw SourceError(std::string(message));
  const auto [position, excerpt] = place(at);
  throw SourceError(fmt::format("{}: {}\n{}", position, message, excerpt));
}

}  // namespace tilewright::te
