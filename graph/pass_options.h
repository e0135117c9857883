// What every graph pass is told.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "graph/dataflow.h"
#include "graph/graph.h"
#include "graph/knob.h"
#include "ir/target.h"

namespace tilewright {

/// What users' schedules count on, and so the passes must respect. Stages go by name.
struct ScheduleConstraints {
  /// The stages that the schedules name. They must not be merged into their readers. Where there
  /// are any, a pass makes a new stage only if it is among them.
  std::set<std::string> stages;
  /// The stages whose layout is decided already.
  std::map<std::string, Layout> layouts;

  /// Whether a pass may make the stage `name`, which later passes may replace by longer names.
  [[nodiscard]] bool allow_new(const std::string& name) const {
    const auto next = stages.lower_bound(name);
    return stages.empty() || (next != stages.end() && next->starts_with(name));
  }
};

/// Runs a program that has no inputs and no symbolic sizes, and returns its outputs.
using ConstantEvaluator = std::function<std::vector<Array>(const Program&)>;

using PassObserver = std::function<void(std::string_view pass, const Graph&)>;

struct PassOptions {
  Target target;
  /// False for -O0: constants are still folded, but each stage is a kernel in row-major layout.
  bool optimize = true;
  /// False for --no-winograd.
  bool winograd = true;
  /// For constants that are too large to interpret. If null, they are interpreted anyway.
  ConstantEvaluator evaluate_large = nullptr;

  ScheduleConstraints constraints = {};
  /// Sees the graph as the passes leave it, and returns the groups that must become kernels.
  std::function<std::vector<StageGroup>(const Graph&)> user_kernels = nullptr;
  /// Returns one of a knob's options. Null stands for always the first.
  std::function<std::string(const Knob&)> chooser = nullptr;
  PassObserver after_pass = nullptr;
  /// True for --bf16.
  bool bf16 = false;

  [[nodiscard]] std::string choose(const Knob& knob) const {
    return chooser ? chooser(knob) : knob.options.front();
  }
};

}  // namespace tilewright
