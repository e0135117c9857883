#include "autotune/database/record_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <fstream>
#include <regex>

#include "ir/support.h"

namespace tilewright::tuning {
namespace {

constexpr size_t kMostWarnings = 10;

std::string trimmed(std::string_view line) {
  line = without_byte_order_mark(line);
  return std::string(line.substr(0, line.find_last_not_of(" \t\r") + 1));
}

/// A crash of the machine can leave zeros in a database too, but not at its very start.
bool looks_binary(const std::vector<Line>& lines) {
  const auto has_zero = [](const Line& line) { return contains(line.text, '\0'); };
  return std::ranges::any_of(lines, has_zero) && !lines.front().text.starts_with('{') &&
         std::ranges::none_of(lines, [](const Line& line) { return line.record.has_value(); });
}

/// Whether the first line looks like a record that a later release wrote, or that was cut off.
bool starts_like_record(const std::vector<Line>& lines) {
  static const std::regex start(R"re(\{"version": ?\d+(\}|, ?"k).*)re");
  constexpr size_t kEnough = 24;
  const std::string& text = lines.front().text;
  const std::string start_of_ours = fmt::format(R"({{"version":{},"k)", kFormatVersion);
  return (lines.size() == 1 && start_of_ours.starts_with(text)) ||
         std::regex_match(text.substr(0, kEnough), start);
}

bool write_all(int file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(file, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    text.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

std::string as_text(const std::vector<std::string>& lines) {
  return lines.empty() ? "" : join(lines, "\n") + "\n";
}

}  // namespace

void LineWarnings::add(const std::filesystem::path& file, int line, const std::string& message) {
  add(texts_.size() < kMostWarnings ? fmt::format("{}:{}: {}", file.string(), line, message)
                                    : fmt::format("{}: more lines cannot be used", file.string()));
}

void LineWarnings::add(const std::string& message) { add_once(texts_, message); }

RecordReader::RecordReader(std::filesystem::path file) : file_(std::move(file)) {
  const std::string name = quote(file_.string());
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(file_, ignored);
  if (!exists(status)) refuse("the database {} does not exist; `tilewright tune` writes one", name);
  if (!is_regular_file(status)) refuse("the database {} is not a file", name);
  if (!std::ifstream(file_)) refuse("cannot read the database {}: {}", name, last_error());
}

std::vector<Line> RecordReader::read(LineWarnings& warnings) {
  struct stat status = {};
  if (stat(file_.c_str(), &status) != 0) return {};
  const uint64_t earlier = std::exchange(inode_, status.st_ino);
  if (earlier != inode_ || status.st_size < offset_) offset_ = lines_ = 0;
  const bool is_first = earlier == 0;

  std::ifstream stream(file_, std::ios::binary);
  stream.seekg(offset_);
  std::vector<Line> lines;
  for (std::string text; std::getline(stream, text) && (is_first || !stream.eof());) {
    Line line{lines_ + 1, trimmed(text)};
    if (!stream.eof()) {
      offset_ += std::ssize(text) + 1;
      ++lines_;
    }
    if (line.text.empty()) continue;
    try {
      line.record = parse_record(line.text);
    } catch (const UserError& error) {
      warnings.add(file_, line.number, fmt::format("skipped: {}", error.what()));
    }
    lines.push_back(std::move(line));
  }
  if (stream.bad()) refuse("cannot read the database {}: {}", quote(file_.string()), last_error());
  if (is_first && looks_binary(lines)) {
    refuse("{} holds binary data, not tuning records; name another file with --db",
           quote(file_.string()));
  }
  return lines;
}

void check_is_database(const std::filesystem::path& file) {
  if (std::error_code ignored; !exists(file, ignored)) return;
  LineWarnings ignored;
  const std::vector<Line> lines = RecordReader(file).read(ignored);
  const auto records =
      std::ranges::count_if(lines, [](const Line& line) { return line.record.has_value(); });
  if (lines.empty() || lines.front().record || starts_like_record(lines) ||
      2 * records >= std::ssize(lines)) {
    return;
  }
  refuse("{} is not a database of tuning records, so nothing is written to it; name another file",
         quote(file.string()));
}

RecordWriter::RecordWriter(std::filesystem::path file) : file_(std::move(file)) {
  // While this waits for the lock, its holder may put another file in place.
  for (bool is_current = false; !is_current;) {
    descriptor_ = Descriptor(open(file_.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
    if (!descriptor_.is_open())
      refuse("cannot write to {}: {}", quote(file_.string()), last_error());
    if (flock(descriptor_.number(), LOCK_EX) != 0 && errno == EINTR) continue;
    struct stat opened = {};
    struct stat named = {};
    if (fstat(descriptor_.number(), &opened) != 0) fail();
    is_current = stat(file_.c_str(), &named) == 0 && named.st_ino == opened.st_ino;
  }
}

void RecordWriter::append(const std::vector<std::string>& lines) {
  if (lines.empty()) return;
  const int file = descriptor_.number();
  char last = '\n';
  const off_t size = lseek(file, 0, SEEK_END);
  const bool is_torn = size > 0 && pread(file, &last, 1, size - 1) == 1 && last != '\n';
  if (!write_all(file, (is_torn ? "\n" : "") + as_text(lines))) fail();
}

void RecordWriter::replace(const std::vector<std::string>& lines) {
  const std::filesystem::path real = std::filesystem::canonical(file_);
  std::string draft = real.string() + ".XXXXXX";
  const Descriptor copy(mkostemp(draft.data(), O_CLOEXEC));
  if (!copy.is_open()) fail();
  struct stat status = {};
  if (fstat(descriptor_.number(), &status) != 0 || fchmod(copy.number(), status.st_mode) != 0 ||
      !write_all(copy.number(), as_text(lines)) || fsync(copy.number()) != 0 ||
      std::rename(draft.c_str(), real.c_str()) != 0) {
    const int reason = errno;
    unlink(draft.c_str());
    errno = reason;
    fail();
  }
}

void RecordWriter::fail() const {
  refuse(
      "cannot write to {}: {}; its earlier records are intact, so mend that and repeat the command",
      quote(file_.string()), last_error());
}

}  // namespace tilewright::tuning
