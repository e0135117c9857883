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

#include "schedules/choices.h"
#include "schedules/step.h"

namespace tilewright::tuning {

/// What a record is about, and where it was measured.
struct Subject {
  /// The digest of a kernel, or of a whole model.
  std::string key;
  std::string target;
  int threads = 0;

  auto operator<=>(const Subject&) const = default;
};

/// The schedule that a kernel is to be compiled with.
struct ScheduleRecord {
  std::string computes;
  double seconds = 0;
  /// Its time over the default schedule's. Format 1 does not have it.
  std::optional<double> relative;
  std::vector<Step> steps;
};

enum class Verdict : uint8_t { Timed, Unbuilt, Crashed, Overdue, Wrong };

/// A point of a kernel's space that has been tried.
struct TrialRecord {
  uint64_t code = 0;
  Verdict verdict = Verdict::Timed;
  double relative = 1;
  Choices::Answers answers;
  /// Empty if another release described its loops by other features.
  std::vector<float> features;
};

/// The option taken at each fork of a model's plan, where that is not the first.
using Picks = std::map<std::string, std::string>;

/// How a model is to be cut into kernels, and which other ways have been tried.
struct PlanRecord {
  struct Attempt {
    /// The time of the kernels that it changed, over their time before.
    double ratio = 1;
    bool was_tuned = false;
  };

  Picks picks;
  /// The model's time over its untuned time.
  double relative = 1;
  std::map<std::string, Attempt> attempts;
};

struct Record {
  Subject subject;
  std::variant<ScheduleRecord, TrialRecord, PlanRecord> body;
  /// When it was written, in seconds since 1970. 0 if it does not say.
  int64_t time = 0;
};

/// 128-bit FNV-1a, in hexadecimal. It is part of the format, so it must never change.
std::string digest(std::string_view text);

/// One line of JSON, without its end.
std::string to_line(const Record& record);
/// Reads every format version so far. Anything else is a UserError that gives the reason.
Record parse_record(std::string_view line);

}  // namespace tilewright::tuning
