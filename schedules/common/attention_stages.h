// The stages of a kernel of streaming attention; see graph/attention/stream_attention.h. All but
// the result start with the same outer axes, such as the batch and the head.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schedules/schedule.h"

namespace tilewright {

struct AttentionStages {
  // Names, from the last stage to the first.
  std::string result;
  std::string inverse;
  std::string merged;
  std::string mixed;
  std::string values;
  std::string sums;
  std::string powers;
  std::string peaks;
  std::string scores;
  std::vector<std::string> masks;
  std::string products;
  std::string keys;
  std::string queries;

  /// The number of outer axes.
  size_t outer = 0;
  /// The result's axes of queries, if it has one, and of features.
  std::optional<size_t> query_axis = {};
  size_t feature_axis = 0;
  /// Along this outer axis, so many heads in a row read the same keys and values.
  size_t head_axis = 0;
  int64_t heads_per_group = 1;
};

/// `schedule` has no steps yet that change its stages.
std::optional<AttentionStages> find_attention_stages(const Schedule& schedule);

}  // namespace tilewright
