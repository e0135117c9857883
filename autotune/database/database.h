// Tuning records, in an append-only JSON Lines file. docs/tuning.md describes the format.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <set>
#include "autotune/database/record_file.h"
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
  /// The plan recorded last for the model with this digest, on that target and thread count.
  [[nodiscard]] std::optional<tuning::PlanRecord> find_plan(const std::string& model,
                                                            const Target& target);
  /// How many kernels have a schedule for `target`, and have not been asked for with `find`.
  [[nodiscard]] size_t unused_schedules(const Target& target) const;
  /// The trials of every kernel and target, in the order of the file.
  [[nodiscard]] const std::vector<tuning::Record>& trials() const { return trials_; }

  /// These append to the file at once.
  void record(const Program& kernel, const Target& target, const Schedule& schedule, double seconds,
              std::optional<double> relative = std::nullopt);
  void record(std::vector<tuning::Record> records);

  /// Reads what has been appended since, by any process.
  void refresh();

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  /// Skipped lines, and records that were found for another target or no longer apply.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_.texts(); }

 private:
  using LinesByKey = std::map<std::string, std::vector<tuning::Line>>;

  /// The lines about `key` on `target`, the latest first.
  static std::vector<const tuning::Line*> lines_for(const LinesByKey& all, const std::string& key,
                                                    const Target& target);
  void warn_of_other_targets(const LinesByKey& all, const std::string& key, const Target& target);

  std::filesystem::path file_;
  std::optional<tuning::RecordReader> reader_;
  LinesByKey schedules_;
  LinesByKey plans_;
  std::set<std::string> asked_for_;
  std::vector<tuning::Record> trials_;
  tuning::LineWarnings warnings_;
};

}  // namespace tilewright
