#include "autotune/database.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "autotune/kernel_key.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "schedules/lower.h"

namespace tilewright {
namespace {

constexpr int kFormatVersion = 1;
constexpr size_t kMostWarnings = 10;

/// 128-bit FNV-1a. It is part of the format, so it must never change.
std::string digest(std::string_view text) {
  using Wide = __uint128_t;
  constexpr Wide kPrime = (Wide{1} << 88U) | 0x13bU;
  Wide hash = (Wide{0x6c62272e07bb0142U} << 64U) | 0x62b821756295c58dU;
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * kPrime;
  return fmt::format("{:032x}", hash);
}

std::string describe(const Program& kernel) {
  const auto describe_output = [](const Buffer& output) {
    return quote(output.name()) + " " + describe_type(output.type(), output.shape());
  };
  return join(map_each(kernel.outputs, describe_output));
}

std::string last_error() { return std::generic_category().message(errno); }

/// Adds one whole line. A line that a killed writer left unfinished stays, on a line of its own.
void append_line(const std::filesystem::path& path, std::string line) {
  const int file = open(path.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0) refuse("cannot write to {}: {}", quote(path.string()), last_error());
  flock(file, LOCK_EX);
  char last = '\n';
  const off_t size = lseek(file, 0, SEEK_END);
  if (size > 0 && pread(file, &last, 1, size - 1) == 1 && last != '\n') line.insert(0, "\n");
  std::string_view rest = line;
  while (!rest.empty()) {
    const ssize_t written = write(file, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) break;
    rest.remove_prefix(std::max<ssize_t>(written, 0));
  }
  const std::string reason = last_error();
  close(file);
  if (!rest.empty()) {
    refuse("cannot write to {}: {}; the records before this one are intact", quote(path.string()),
           reason);
  }
}

}  // namespace

Database::Database(std::filesystem::path file, bool may_be_new) : file_(std::move(file)) {
  const std::string name = quote(file_.string());
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(file_, ignored);
  if (!exists(status)) {
    if (!may_be_new) refuse("the database {} does not exist; `tilewright tune` writes one", name);
    append_line(file_, "");  // Finds out now, not after the search, if it cannot be written.
    return;
  }
  if (!is_regular_file(status)) refuse("the database {} is not a file", name);
  std::ifstream stream(file_, std::ios::binary);
  if (!stream) refuse("cannot read the database {}: {}", name, last_error());
  std::string text;
  for (int line = 1; std::getline(stream, text); ++line) {
    if (text.find('\0') != std::string::npos && records_.empty() && !text.starts_with('{')) {
      refuse("{} holds binary data, not tuning records; name another file with --db", name);
    }
    read_line(text, line);
  }
}

void Database::warn(int line, const std::string& message) {
  if (warnings_.size() < kMostWarnings) {
    add_once(warnings_, fmt::format("{}:{}: {}", file_.string(), line, message));
  } else {
    add_once(warnings_, fmt::format("{}: more lines cannot be used", file_.string()));
  }
}

void Database::read_line(const std::string& text, int line) {
  if (text.find_first_not_of(" \t\r\xEF\xBB\xBF") == std::string::npos) return;
  try {
    const auto json = nlohmann::json::parse(text);
    const auto version = json.at("version").get<int64_t>();
    if (version != kFormatVersion) {
      refuse("it has format version {}, and this release reads version {}", version,
             kFormatVersion);
    }
    const auto steps = json.at("steps").get<std::vector<std::string>>();
    Record record{json.at("target").get<std::string>(), json.at("threads").get<int>(),
                  map_each(steps, parse_step), line};
    records_[json.at("kernel").get<std::string>()].push_back(std::move(record));
  } catch (const nlohmann::json::exception&) {
    warn(line, "skipped: it is not a whole tuning record");
  } catch (const UserError& error) {
    warn(line, fmt::format("skipped: {}", error.what()));
  }
}

std::optional<Schedule> Database::find(const Program& kernel, const Target& target) {
  const auto found = records_.find(digest(kernel_key(kernel)));
  if (found == records_.end()) return std::nullopt;
  const Record* other = nullptr;
  for (size_t i = found->second.size(); i-- > 0;) {
    const Record& record = found->second[i];
    if (record.target != target.name || record.threads != target.threads) {
      other = &record;
      continue;
    }
    try {
      Schedule schedule(kernel);
      schedule.apply(from_portable_steps(kernel, record.steps));
      lower(schedule, "trial");
      return schedule;
    } catch (const ScheduleError& error) {
      warn(record.line, fmt::format("not used: {}", error.what()));
    } catch (const OverflowError& error) {
      warn(record.line, fmt::format("not used: {}", error.what()));
    }
  }
  if (other != nullptr) {
    add_once(warnings_, fmt::format("{} has records for target {} with --threads {}, which are not "
                                    "used for {} with --threads {}; tune for those too",
                                    file_.string(), quote(other->target), other->threads,
                                    quote(target.name), target.threads));
  }
  return std::nullopt;
}

void Database::record(const Program& kernel, const Target& target, const Schedule& schedule,
                      double seconds) {
  const std::string key = digest(kernel_key(kernel));
  std::vector<Step> steps = to_portable_steps(kernel, schedule.steps());
  const nlohmann::ordered_json json = {
      {"version", kFormatVersion},
      {"kernel", key},
      {"computes", describe(kernel)},
      {"target", target.name},
      {"threads", target.threads},
      {"seconds", seconds},
      {"steps", map_each(steps, [](const Step& step) { return to_string(step); })}};
  append_line(file_, json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
  records_[key].push_back({target.name, target.threads, std::move(steps), 0});
}

}  // namespace tilewright
