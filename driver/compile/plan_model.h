// The first half of every command: from a model file to its kernels.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "autotune/space/plans.h"
#include "driver/compile/options.h"
#include "graph/plan.h"
#include "ir/error.h"
#include "schedules/schedule.h"

namespace tilewright {

struct ModelPlan : Plan {
  /// Users' schedules, by the position of the kernel. Each is known to lower.
  std::map<size_t, Schedule> user_schedules;
  std::vector<std::string> warnings;
  /// The knobs that the passes offered.
  std::vector<tuning::PlanKnob> knobs;
  /// The files of the model's weights.
  std::vector<std::filesystem::path> data_files;
  /// The sets of sizes that --sample gives. The first holds the estimates, and is empty without it.
  std::vector<SizeValues> samples = {{}};
};

/// Reads and folds a model once, and then plans it in any number of ways.
class ModelPlanner {
 public:
  /// `options` must outlive it.
  ModelPlanner(const ModelOptions& options, const Target& target,
               PassObserver after_pass = nullptr);

  /// What the model's plan is recorded under.
  [[nodiscard]] std::string digest() const;

  /// A knob that `config` leaves out takes its first option. If `topics` are given, a knob of any
  /// other topic is off.
  [[nodiscard]] ModelPlan plan(const tuning::PlanConfig& config,
                               const std::set<std::string>* topics = nullptr) const&;
  /// The same, but frees each constant as soon as the passes have replaced it.
  [[nodiscard]] ModelPlan plan(const tuning::PlanConfig& config,
                               const std::set<std::string>* topics = nullptr) &&;

 private:
  [[nodiscard]] ModelPlan plan_graph(Graph graph, PassOptions planning,
                                     const tuning::PlanConfig& config,
                                     const std::set<std::string>* topics) const;

  const ModelOptions& options_;
  PassOptions planning_;
  ConstantEvaluator remembering_;
  Model model_;
};

/// Plans the model as `options.database` has recorded, or else by default.
ModelPlan plan_model(const ModelOptions& options, const Target& target,
                     const PassObserver& after_pass = nullptr);

/// Runs `work`, and puts the model's file in front of any refusal that does not start with it.
template <typename Work>
auto naming_model(const ModelOptions& options, const Work& work) {
  try {
    return work();
  } catch (const UserError& error) {
    const std::string file = options.model;
    if (file.empty() || std::string_view(error.what()).starts_with(file + ":")) throw;
    refuse("{}: {}", file, error.what());
  }
}

}  // namespace tilewright
