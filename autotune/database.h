// Tuning records, in an append-only JSON Lines file. docs/tuning.md describes the format.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/target.h"
#include "schedules/schedule.h"

namespace tilewright {

class Database {
 public:
  Database() = default;
  /// Reads `file`. Lines that cannot be used are skipped, left in place, and listed in `warnings`.
  /// A missing file is refused unless `may_be_new`.
  Database(std::filesystem::path file, bool may_be_new);

  /// The schedule recorded last for this kernel, target and thread count.
  [[nodiscard]] std::optional<Schedule> find(const Program& kernel, const Target& target);

  /// Appends a record to the file at once.
  void record(const Program& kernel, const Target& target, const Schedule& schedule,
              double seconds);

  /// Skipped lines, and records that were found for another target or no longer apply.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  struct Record {
    std::string target;
    int threads;
    std::vector<Step> steps;
    int line;
  };

  void read_line(const std::string& text, int line);
  void warn(int line, const std::string& message);

  std::filesystem::path file_;
  std::unordered_map<std::string, std::vector<Record>> records_;
  std::vector<std::string> warnings_;
};

}  // namespace tilewright
