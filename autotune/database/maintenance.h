// Listing, merging and pruning databases. A line that cannot be read is never dropped.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "autotune/database/record.h"

namespace tilewright {

struct DatabaseListing {
  /// What applies to one kernel or model on one target.
  struct Entry {
    tuning::RecordKey record_key;
    /// The schedule or plan that applies. There is none if the key has only trials.
    std::optional<tuning::Record> standing;
    size_t trials = 0;
  };

  /// The entries are sorted by target and thread count, and then in order of first appearance.
  std::vector<Entry> entries;
  size_t superseded_lines = 0;
  size_t unread_lines = 0;
  std::vector<std::string> warnings;
};

struct DatabaseChange {
  std::filesystem::path file;
  size_t lines_before = 0;
  size_t lines_after = 0;
  std::vector<std::string> warnings;
};

DatabaseListing list_database(const std::filesystem::path& file);

/// Appends to `destination`, which may be new, each line of `sources` that it lacks. Where the
/// files disagree on a kernel, the schedule that gained most over the default applies afterwards.
DatabaseChange merge_databases(const std::vector<std::filesystem::path>& sources,
                               const std::filesystem::path& destination);

/// Appends the lines of `source` as they are, so that its records apply whatever they gained.
void append_database(const std::filesystem::path& source, const std::filesystem::path& destination);

struct PruneOptions {
  bool keeps_trials = false;
  /// If set, the records of every other target go.
  std::optional<std::string> only_target = {};
};

/// Leaves the records that apply. The file is replaced at once, so sessions may be running on it.
DatabaseChange prune_database(const std::filesystem::path& file, const PruneOptions& options);

}  // namespace tilewright
