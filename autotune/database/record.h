// One line of a tuning database. docs/tuning.md describes the format.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <set>
#include "schedules/choices.h"
#include "schedules/step.h"

namespace tilewright::tuning {

constexpr int kFormatVersion = 3;

/// What a record is about, and where it was measured.
struct RecordKey {
  /// The digest of a kernel, or of a whole model.
  std::string digest;
  std::string target;
  int threads = 0;

  auto operator<=>(const RecordKey&) const = default;
};

/// The schedule that a kernel is to be compiled with.
struct ScheduleRecord {
  std::string computes;
  double seconds = 0;
  /// The kernel's time over its time with the default schedule. Format 1 does not have it.
  std::optional<double> relative;
  std::vector<Step> steps;
};

enum class TrialStatus : uint8_t { Timed, Unbuilt, Crashed, Overdue, Wrong };

/// A candidate that has been tried.
struct TrialRecord {
  uint64_t code = 0;
  TrialStatus status = TrialStatus::Timed;
  double relative = 1;
  Choices::Config config;
  /// The features are empty if another release described its loops by other features.
  std::vector<float> features;
};

/// An option for each knob of a model's plan, by the knob's key: its topic, a space, and a digest.
using PlanConfig = std::map<std::string, std::string>;

inline std::string topic_of(const std::string& key) { return key.substr(0, key.find(' ')); }

/// How a model is to be cut into kernels, and which other ways have been tried.
struct PlanRecord {
  struct Attempt {
    /// The time of the kernels that it changed, over their time before.
    double ratio = 1;
    bool was_tuned = false;
  };

  /// States every knob of the plan.
  PlanConfig config;
  /// The model's time over its untuned time.
  double relative = 1;
  std::map<std::string, Attempt> attempts;
  /// The topics of `config`, and those that a migration adds. A knob of any other topic is off.
  std::set<std::string> topics = {};
};

struct Record {
  RecordKey record_key;
  std::variant<ScheduleRecord, TrialRecord, PlanRecord> body;
  /// When the record was written, in seconds since 1970, or 0 if it does not say.
  int64_t time = 0;
};

/// 128-bit FNV-1a, in hexadecimal. It is part of the format, so it must never change.
std::string digest(std::string_view text);

/// One line of JSON, without its end.
std::string to_line(const Record& record);
/// Reads every format version so far. Anything else is a UserError that gives the reason.
Record parse_record(std::string_view line);

}  // namespace tilewright::tuning
