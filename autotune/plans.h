// The ways to cut one model into kernels, as the tuner sees them. The driver makes them, from the
// decisions in graph/decisions.h.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "autotune/records/record.h"
#include "schedules/schedule.h"
#include "te/storage.h"

namespace tilewright::tuning {

/// A choice that spans kernels. Places with the same structure share one.
struct Fork {
  /// Its topic, a space, and a digest.
  std::string key;
  /// The default first.
  std::vector<std::string> options;
  /// The names of the stages that it is about, at all of its places.
  std::vector<std::string> stages;
  /// Whether all the forks of its topic are worth trying with one option at once.
  bool suits_all = false;
  int places = 0;

  [[nodiscard]] std::string topic() const { return key.substr(0, key.find(' ')); }
};

/// A stage that two plans have in common has the same name in both.
struct PlanOutline {
  /// In running order.
  std::vector<Program> kernels;
  /// As in TuneOptions.
  std::map<size_t, Schedule> fixed = {};
  std::vector<Fork> forks = {};
  Views views = {};
};

struct Plans {
  /// The digest of the model.
  std::string model;
  std::function<PlanOutline(const Picks&)> outline;
};

}  // namespace tilewright::tuning
