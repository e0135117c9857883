#include "autotune/database/database.h"

#include <ctime>
#include <ranges>

#include "autotune/database/kernel_key.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "schedules/check_bindings.h"
#include "schedules/lower.h"

namespace tilewright {
namespace {

using tuning::Line;
using tuning::Record;

std::string describe(const Program& kernel) {
  const auto describe_output = [](const Buffer& output) {
    return quote(output.name()) + " " + describe_type(output.type(), output.shape());
  };
  return join(map_each(kernel.outputs, describe_output));
}

bool is_for(const Line& line, const Target& target) {
  const tuning::RecordKey& record_key = line.record->record_key;
  return record_key.target == target.name && record_key.threads == target.threads;
}

}  // namespace

Database::Database(std::filesystem::path file, bool may_be_new) : file_(std::move(file)) {
  if (may_be_new) tuning::check_is_database(file_);
  if (std::error_code ignored; may_be_new && !exists(file_, ignored)) record({});
  reader_.emplace(file_);
  refresh();
}

void Database::refresh() {
  if (!reader_) return;
  for (Line& line : reader_->read(warnings_)) {
    if (!line.record) continue;
    line.text = {};
    const std::string key = line.record->record_key.digest;
    match(
        line.record->body,
        [&](const tuning::ScheduleRecord&) { schedules_[key].push_back(std::move(line)); },
        [&](const tuning::PlanRecord&) { plans_[key].push_back(std::move(line)); },
        [&](const tuning::TrialRecord&) { trials_.push_back(std::move(*line.record)); });
  }
}

std::vector<const Line*> Database::lines_for(const LinesByKey& all, const std::string& key,
                                             const Target& target) {
  const auto found = all.find(key);
  if (found == all.end()) return {};
  std::vector<const Line*> lines;
  for (const Line& line : found->second | std::views::reverse) {
    if (is_for(line, target)) lines.push_back(&line);
  }
  return lines;
}

void Database::warn_of_other_targets(const LinesByKey& all, const std::string& key,
                                     const Target& target) {
  const auto found = all.find(key);
  if (found == all.end()) return;
  const auto line =
      std::ranges::find_if(found->second, [&](const Line& each) { return !is_for(each, target); });
  if (line == found->second.end()) return;
  const tuning::RecordKey& other = line->record->record_key;
  warnings_.add(fmt::format(
      "{} has records for target {} with --threads {}, which are not used "
      "for {} with --threads {}; tune for those too",
      file_.string(), quote(other.target), other.threads, quote(target.name), target.threads));
}

std::optional<Schedule> Database::find(const Program& kernel, const Target& target) {
  if (schedules_.empty()) return std::nullopt;
  const std::string key = tuning::digest(kernel_key(kernel));
  asked_for_.insert(key);
  for (const Line* line : lines_for(schedules_, key, target)) {
    try {
      const std::vector<Step>& steps = std::get<tuning::ScheduleRecord>(line->record->body).steps;
      Schedule schedule(kernel);
      schedule.apply(from_portable_steps(kernel, steps));
      check_steps_for(schedule, target);
      lower(schedule, "trial");
      return schedule;
    } catch (const ScheduleError& error) {
      warnings_.add(file_, line->number, fmt::format("not used: {}", error.what()));
    } catch (const OverflowError& error) {
      warnings_.add(file_, line->number, fmt::format("not used: {}", error.what()));
    }
  }
  warn_of_other_targets(schedules_, key, target);
  return std::nullopt;
}

std::optional<tuning::PlanRecord> Database::find_plan(const std::string& model,
                                                      const Target& target) {
  const std::vector<const Line*> lines = lines_for(plans_, model, target);
  if (!lines.empty()) return std::get<tuning::PlanRecord>(lines.front()->record->body);
  warn_of_other_targets(plans_, model, target);
  return std::nullopt;
}

size_t Database::unused_schedules(const Target& target) const {
  return std::ranges::count_if(schedules_ | std::views::keys, [&](const std::string& key) {
    return !asked_for_.contains(key) && !lines_for(schedules_, key, target).empty();
  });
}

void Database::record(const Program& kernel, const Target& target, const Schedule& schedule,
                      double seconds, std::optional<double> relative) {
  record({{{tuning::digest(kernel_key(kernel)), target.name, target.threads},
           tuning::ScheduleRecord{describe(kernel), seconds, relative,
                                  to_portable_steps(kernel, schedule.steps())}}});
}

void Database::record(std::vector<Record> records) {
  for (Record& each : records) each.time = std::time(nullptr);
  tuning::RecordWriter(file_).append(map_each(records, tuning::to_line));
  refresh();
}

}  // namespace tilewright
