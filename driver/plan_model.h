// The first half of every command: from a model file to its kernels.
#pragma once

#include <map>
#include <string>
#include <vector>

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
};

ModelPlan plan_model(const ModelOptions& options, const Target& target);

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
