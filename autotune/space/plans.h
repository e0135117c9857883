// The ways to cut one model into kernels, as the tuner sees them. The driver makes them, from the
// knobs that the graph passes offer; see graph/knob.h.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "autotune/database/record.h"
#include "schedules/schedule.h"
#include "te/storage.h"

namespace tilewright::tuning {

/// A knob that spans kernels. Places with the same structure share one.
struct PlanKnob {
  /// Its topic, a space, and a digest.
  std::string key;
  /// The default option comes first.
  std::vector<std::string> options;
  /// The names of the stages that it is about, at all of its places.
  std::vector<std::string> stages;
  /// Whether all the knobs of its topic are worth trying with one option at once.
  bool suits_all = false;
  int places = 0;

  [[nodiscard]] std::string topic() const { return topic_of(key); }
};

/// A stage that two plans have in common has the same name in both.
struct PlanOutline {
  /// The kernels, in running order.
  std::vector<Program> kernels;
  /// By position: the kernels that run with this schedule, and are neither searched nor recorded.
  std::map<size_t, Schedule> fixed = {};
  std::vector<PlanKnob> knobs = {};
  Views views = {};
  /// What the inputs hold. One that is missing gets random elements.
  std::unordered_map<Buffer, Array> data = {};
};

struct Plans {
  /// The digest of the model.
  std::string model;
  /// A knob that the config leaves out takes its first option.
  std::function<PlanOutline(const PlanConfig&)> outline;
};

}  // namespace tilewright::tuning
