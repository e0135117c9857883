// What every command reports about the code that it built.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "ir/target.h"

namespace tilewright {

struct NamedSize {
  std::string name;
  int64_t value = 0;
  /// False if the value is only assumed.
  bool is_sampled = false;
};

struct BuildSummary {
  Target target;
  bool is_optimized = true;
  size_t kernels = 0;
  size_t distinct_kernels = 0;
  /// The kernels that got the default schedule.
  size_t kernels_without_record = 0;
  size_t user_kernels = 0;
  /// The recorded schedules for this target whose kernels the model does not have.
  size_t records_without_kernel = 0;
  int64_t weight_bytes = 0;
  /// At the estimated sizes.
  int64_t workspace_bytes = 0;
  /// They name the tuning records and schedules that could not be used.
  std::vector<std::string> warnings;
  /// The files that were read: the model, the tuning records and the weights.
  std::vector<std::filesystem::path> sources = {};
  /// Whether --bf16 was given, and changes nothing.
  bool ignores_bf16 = false;
  /// The symbolic sizes at each sample, the largest first. Empty if the model has none.
  std::vector<std::vector<NamedSize>> samples = {};
  /// The schedules of all the distinct kernels.
  size_t variants = 0;
};

enum class ScheduleOrigin : uint8_t { Default, Tuned, User, Plain };

std::string_view to_string(ScheduleOrigin origin);

}  // namespace tilewright
