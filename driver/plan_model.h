// The first half of every command: from a model file to its kernels.
#pragma once

#include "driver/options.h"
#include "graph/plan.h"
#include "ir/error.h"

namespace tilewright {

Plan plan_model(const ModelOptions& options, const Target& target);

/// Runs `work`, and puts the model's file in front of any refusal.
template <typename Work>
auto naming_model(const ModelOptions& options, const Work& work) {
  try {
    return work();
  } catch (const UserError& error) {
    refuse("{}: {}", options.model.string(), error.what());
  }
}

}  // namespace tilewright
