#include "autotune/session/moves.h"

namespace tilewright::tuning {
namespace {

using Attempts = std::map<std::string, PlanRecord::Attempt>;

/// A fork is not worth a trial if its kernels have less than this share of the model's time.
constexpr double kLeastShare = 0.003;
/// What tuning may gain for one side and not for the other.
constexpr double kTuningLuck = 0.15;

/// An option at a fork.
struct Move {
  const Fork* fork;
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

std::vector<Move> all_moves(const Course& course) {
  auto around = kernels_around(course.outline.kernels);
  std::vector<Move> moves;
  for (const Fork& fork : course.outline.forks) {
    std::set<size_t> kernels;
    double seconds = 0;
    for (const std::string& stage : fork.stages) {
      const std::vector<size_t>& users = around[stage];
      if (!users.empty()) seconds += course.tasks[users.front()]->seconds;
      kernels.insert(users.begin(), users.end());
    }
    if (seconds < kLeastShare * course.seconds()) continue;
    for (const std::string& option : fork.options) {
      if (option != course.pick(fork)) moves.push_back({&fork, option, kernels, seconds});
    }
  }
  return moves;
}

Moves next_sweep(const std::vector<Move>& moves, const Attempts& attempts) {
  std::map<std::string, Picks> sweeps;
  for (const Move& move : moves) {
    if (!move.fork->suits_all || attempts.contains(attempt_name(move.fork->key, move.option)))
      continue;
    sweeps[attempt_name(move.fork->topic(), move.option)][move.fork->key] = move.option;
  }
  for (const auto& [name, picks] : sweeps) {
    if (picks.size() > 1 && !attempts.contains(name)) return {picks, false, name};
  }
  return {};
}

/// The most promising that have no kernel in common.
Picks those_apart(std::vector<Move> moves) {
  std::ranges::sort(moves, std::greater(), [](const Move& move) {
    return std::tie(move.promise, move.fork->key, move.option);
  });
  Picks picks;
  std::set<size_t> taken;
  for (const Move& move : moves) {
    if (std::ranges::any_of(move.kernels, [&](size_t i) { return taken.contains(i); })) continue;
    taken.insert(move.kernels.begin(), move.kernels.end());
    picks[move.fork->key] = move.option;
  }
  return picks;
}

}  // namespace

std::string attempt_name(const std::string& fork, const std::string& option) {
  return fork + "=" + option;
}

Moves next_moves(const Course& course, const Attempts& attempts, bool may_tune) {
  const std::vector<Move> moves = all_moves(course);
  if (Moves sweep = next_sweep(moves, attempts); !sweep.picks.empty()) return sweep;
  std::vector<Move> untried;
  std::vector<Move> close;
  for (Move move : moves) {
    const auto attempt = attempts.find(attempt_name(move.fork->key, move.option));
    if (attempt == attempts.end()) {
      untried.push_back(std::move(move));
    } else if (!attempt->second.was_tuned && attempt->second.ratio < 1 + kTuningLuck) {
      move.promise *= 1 + kTuningLuck - attempt->second.ratio;
      close.push_back(std::move(move));
    }
  }
  if (!untried.empty() || !may_tune) return {those_apart(std::move(untried))};
  return {those_apart(std::move(close)), true};
}

}  // namespace tilewright::tuning
