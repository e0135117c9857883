#include "autotune/database/maintenance.h"

#include <set>
#include <unordered_set>

#include "autotune/database/record_file.h"
#include "ir/support.h"

namespace tilewright {
namespace {

using namespace tuning;

bool is_trial(const Record& record) { return std::holds_alternative<TrialRecord>(record.body); }

/// The last schedule or plan of each key.
std::map<RecordKey, const Line*> standing_lines(const std::vector<Line>& lines) {
  std::map<RecordKey, const Line*> standing;
  for (const Line& line : lines) {
    if (line.record && !is_trial(*line.record)) standing[line.record->record_key] = &line;
  }
  return standing;
}

/// Times from different sessions drift with the machine, so they count only if gains are missing.
bool is_faster(const Record& a, const Record& b) {
  const auto* plan = std::get_if<PlanRecord>(&a.body);
  const auto* other_plan = std::get_if<PlanRecord>(&b.body);
  if (plan != nullptr && other_plan != nullptr) return plan->relative < other_plan->relative;
  if (plan != nullptr || other_plan != nullptr) return false;
  const auto& left = std::get<ScheduleRecord>(a.body);
  const auto& right = std::get<ScheduleRecord>(b.body);
  if (left.relative && right.relative) return *left.relative < *right.relative;
  return left.seconds > 0 && left.seconds < right.seconds;
}

}  // namespace

DatabaseListing list_database(const std::filesystem::path& file) {
  LineWarnings warnings;
  DatabaseListing listing;
  std::map<RecordKey, size_t> positions;
  for (Line& line : RecordReader(file).read(warnings)) {
    if (!line.record) {
      ++listing.unread_lines;
      continue;
    }
    const auto [position, is_new] =
        positions.try_emplace(line.record->record_key, positions.size());
    if (is_new) listing.entries.push_back({line.record->record_key});
    DatabaseListing::Entry& entry = listing.entries[position->second];
    if (is_trial(*line.record)) {
      ++entry.trials;
    } else if (std::exchange(entry.standing, std::move(line.record))) {
      ++listing.superseded_lines;
    }
  }
  std::ranges::sort(listing.entries, {}, [&](const DatabaseListing::Entry& entry) {
    return std::tuple(entry.record_key.target, entry.record_key.threads,
                      positions.at(entry.record_key));
  });
  listing.warnings = warnings.texts();
  return listing;
}

DatabaseChange merge_databases(const std::vector<std::filesystem::path>& sources,
                               const std::filesystem::path& destination) {
  LineWarnings warnings;
  const auto files =
      map_each(sources, [&](const auto& file) { return RecordReader(file).read(warnings); });
  check_is_database(destination);
  RecordWriter writer(destination);
  const std::vector<Line> own = RecordReader(destination).read(warnings);

  std::unordered_set<std::string_view> present;
  for (const Line& line : own) present.insert(line.text);
  std::map<RecordKey, const Line*> fastest = standing_lines(own);
  std::map<RecordKey, const Line*> last = fastest;
  std::vector<std::string> added;
  for (const std::vector<Line>& lines : files) {
    for (const Line& line : lines) {
      if (!present.insert(line.text).second) continue;
      added.push_back(line.text);
      if (line.record && !is_trial(*line.record)) last[line.record->record_key] = &line;
    }
    for (const auto& [record_key, line] : standing_lines(lines)) {
      const Line*& held = fastest[record_key];
      if (held == nullptr || is_faster(*line->record, *held->record)) held = line;
    }
  }
  for (const auto& [record_key, line] : fastest) {
    if (last.at(record_key)->text != line->text) added.push_back(line->text);
  }
  writer.append(added);
  return {destination, own.size(), own.size() + added.size(), warnings.texts()};
}

void append_database(const std::filesystem::path& source,
                     const std::filesystem::path& destination) {
  LineWarnings ignored;
  const std::vector<Line> lines = RecordReader(source).read(ignored);
  check_is_database(destination);
  RecordWriter(destination).append(map_each(lines, std::mem_fn(&Line::text)));
}

DatabaseChange prune_database(const std::filesystem::path& file, const PruneOptions& options) {
  RecordReader reader(file);
  RecordWriter writer(file);
  LineWarnings warnings;
  const std::vector<Line> lines = reader.read(warnings);
  const std::map<RecordKey, const Line*> standing = standing_lines(lines);
  const auto is_wanted = [&](const std::string& target) {
    return options.only_target.value_or(target) == target;
  };
  std::set<std::string> targets;
  std::vector<std::string> kept;
  for (const Line& line : lines) {
    if (const std::optional<Record>& record = line.record) {
      targets.insert(record->record_key.target);
      if (!is_wanted(record->record_key.target)) continue;
      if (is_trial(*record) ? !options.keeps_trials : standing.at(record->record_key) != &line)
        continue;
    }
    kept.push_back(line.text);
  }
  if (!targets.empty() && std::ranges::none_of(targets, is_wanted)) {
    refuse("{} has no record for the target {}, so nothing would be left; it has {}",
           quote(file.string()), quote(*options.only_target), join(map_each(targets, quote)));
  }
  if (kept.size() < lines.size()) writer.replace(kept);
  return {file, lines.size(), kept.size(), warnings.texts()};
}

}  // namespace tilewright
