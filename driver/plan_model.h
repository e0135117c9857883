// The first half of every command: from a model file to its kernels.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "autotune/plans.h"
#include "driver/options.h"
#include "graph/plan.h"
#include "ir/error.h"
#include "schedules/schedule.h"

namespace tilewright {

struct ModelPlan : Plan {
  /// Any plan is one without written schedules.
  ModelPlan(Plan plan) : Plan(std::move(plan)) {}

  /// By the position of the kernel. Each is known to lower.
  std::map<size_t, Schedule> written;
  std::vector<std::string> warnings;
  /// The decisions that the passes asked for. Only a plan made from picks lists them.
  std::vector<tuning::Fork> forks;
  /// As in Model.
  std::vector<std::filesystem::path> data_files;
};

/// Reads and folds a model once, and then plans it in any number of ways.
class ModelPlanner {
 public:
  /// `options` must outlive it.
  ModelPlanner(const ModelOptions& options, const Target& target,
               PassObserver after_pass = nullptr);

  /// What the model's plan is recorded under.
  [[nodiscard]] std::string digest() const;

  /// A fork without a pick takes its first option.
  [[nodiscard]] ModelPlan plan(const std::optional<tuning::Picks>& picks) const;
  /// The plan that records of format 1 were made for.
  [[nodiscard]] ModelPlan plan_without_savings() const;

 private:
  [[nodiscard]] ModelPlan plan_with(const PlanOptions& planning) const;

  const ModelOptions& options_;
  PlanOptions planning_;
  Model model_;
};

/// With the picks that `options.database` has for the model.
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
