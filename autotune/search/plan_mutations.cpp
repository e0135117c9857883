#include "autotune/search/plan_mutations.h"

namespace tilewright::tuning {
namespace {

using Attempts = std::map<std::string, PlanRecord::Attempt>;

/// A knob is not worth a trial if its kernels have less than this share of the model's time.
constexpr double kLeastShare = 0.003;
/// What tuning may gain for one side and not for the other.
constexpr double kTuningLuck = 0.15;

/// An option at a knob.
struct Mutation {
  const PlanKnob* knob;
  std::string option;
  /// The kernels that it is likely to change.
  std::set<size_t> kernels;
  double promise;
};

/// For each stage, the kernel that computes it and those that read that kernel's result.
std::map<std::string, std::vector<size_t>> kernels_around(const std::vector<Program>& kernels) {
  std::map<std::string, std::vector<size_t>> users;
  for (size_t i = 0; i < kernels.size(); ++i) {
    for (const Stage& stage : kernels[i].stages) users[stage.name()].push_back(i);
  }
  for (const Program& kernel : kernels) {
    for (const Stage& stage : kernel.stages) {
      if (stage.is_computed()) users[stage.name()] = users.at(kernel.outputs.back().name());
    }
  }
  return users;
}

std::vector<Mutation> all_mutations(const PlanInstance& instance) {
  auto around = kernels_around(instance.outline.kernels);
  std::vector<Mutation> mutations;
  for (const PlanKnob& knob : instance.outline.knobs) {
    std::set<size_t> kernels;
    double seconds = 0;
    for (const std::string& stage : knob.stages) {
      const std::vector<size_t>& users = around[stage];
      if (!users.empty()) seconds += instance.tasks[users.front()]->seconds;
      kernels.insert(users.begin(), users.end());
    }
    if (seconds < kLeastShare * instance.seconds()) continue;
    for (const std::string& option : knob.options) {
      if (option != instance.option_of(knob))
        mutations.push_back({&knob, option, kernels, seconds});
    }
  }
  return mutations;
}

PlanMutation next_sweep(const std::vector<Mutation>& mutations, const Attempts& attempts) {
  std::map<std::string, PlanConfig> sweeps;
  for (const Mutation& mutation : mutations) {
    if (!mutation.knob->suits_all ||
        attempts.contains(attempt_name(mutation.knob->key, mutation.option)))
      continue;
    sweeps[attempt_name(mutation.knob->topic(), mutation.option)][mutation.knob->key] =
        mutation.option;
  }
  for (const auto& [name, config] : sweeps) {
    if (config.size() > 1 && !attempts.contains(name)) return {config, false, name};
  }
  return {};
}

/// The most promising mutations that have no kernel in common.
PlanConfig those_apart(std::vector<Mutation> mutations) {
  std::ranges::sort(mutations, std::greater(), [](const Mutation& mutation) {
    return std::tie(mutation.promise, mutation.knob->key, mutation.option);
  });
  PlanConfig config;
  std::set<size_t> taken;
  for (const Mutation& mutation : mutations) {
    if (std::ranges::any_of(mutation.kernels, [&](size_t i) { return taken.contains(i); }))
      continue;
    taken.insert(mutation.kernels.begin(), mutation.kernels.end());
    config[mutation.knob->key] = mutation.option;
  }
  return config;
}

}  // namespace

std::string attempt_name(const std::string& knob, const std::string& option) {
  return knob + "=" + option;
}

PlanMutation next_mutation(const PlanInstance& instance, const Attempts& attempts, bool may_tune) {
  const std::vector<Mutation> mutations = all_mutations(instance);
  if (PlanMutation sweep = next_sweep(mutations, attempts); !sweep.config.empty()) return sweep;
  std::vector<Mutation> untried;
  std::vector<Mutation> close;
  for (Mutation mutation : mutations) {
    const auto attempt = attempts.find(attempt_name(mutation.knob->key, mutation.option));
    if (attempt == attempts.end()) {
      untried.push_back(std::move(mutation));
    } else if (!attempt->second.was_tuned && attempt->second.ratio < 1 + kTuningLuck) {
      mutation.promise *= 1 + kTuningLuck - attempt->second.ratio;
      close.push_back(std::move(mutation));
    }
  }
  if (!untried.empty() || !may_tune) return {those_apart(std::move(untried))};
  return {those_apart(std::move(close)), true};
}

}  // namespace tilewright::tuning
