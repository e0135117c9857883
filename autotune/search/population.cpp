#include "autotune/search/population.h"

#include <cmath>
#include <numeric>

#include "autotune/space/code_key.h"
#include "ir/error.h"
#include "schedules/lower.h"
#include "schedules/space.h"

namespace tilewright::tuning {
namespace {

constexpr size_t kOffspringPerTrial = 3;
constexpr size_t kLargestPool = 48;
constexpr size_t kMeasuredParents = 8;
constexpr size_t kUnmeasuredParents = 3;
/// One trial in this many is a random candidate of the pool, so that the model learns where it is
/// wrong.
constexpr uint64_t kTrialsPerRandomPick = 10;
/// Without this, the model would keep choosing near copies of the best. A candidate at least `kFar`
/// from every trial counts as this much faster than it is predicted to be.
constexpr double kNoveltyBonus = 0.04;
constexpr double kFar = 0.3;
/// After this many offspring in a row that were seen before, the space counts as exhausted.
constexpr int kPatience = 100;
/// Code this much larger than the default's takes too long to build.
constexpr double kMostGrowth = 16;
constexpr double kAlwaysSmall = 2000;

/// Whether it differs from the default in one structural choice.
bool only_restructures(const Choices& choices) {
  return choices.config().size() == 1 &&
         std::ranges::any_of(choices.knobs(), [](const Choices::Knob& knob) {
           return knob.is_structural && knob.rank == 1;
         });
}

bool is_in(const Shard& shard, const Choices::Config& config) {
  uint64_t hash = 0;
  for (const auto& [knob, rank] : config) {
    hash = mix_hash(mix_hash(hash, std::hash<std::string>()(knob)), rank);
  }
  return hash % shard.count == shard.position;
}

}  // namespace

Candidate::Candidate(Choices chosen, Schedule steps, const Target& target)
    : choices(std::move(chosen)), schedule(std::move(steps)) {
  const Function loops = lower(schedule, "point").function;
  code = code_key(loops);
  features = describe_loops(loops, target);
  size = unrolled_size(loops);
}

std::optional<Candidate> make_candidate(const Program& kernel, const Target& target,
                                        Choices choices) {
  try {
    Schedule schedule = choose_schedule(kernel, target, choices);
    return Candidate(std::move(choices), std::move(schedule), target);
  } catch (const ScheduleError&) {
    return std::nullopt;
  } catch (const UserError&) {
    return std::nullopt;
  }
}

Population::Population(const Candidate& of_default, Search search, uint64_t seed, Shard shard)
    : search_(search),
      shard_(shard),
      explorer_(seed + shard.position),
      of_default_(of_default.features),
      most_size_(std::max(kMostGrowth * of_default.size, kAlwaysSmall)),
      codes_{of_default.code} {
  explorer_.claim({});
  move_to(of_default);
  if (of_default.choices.knobs().empty()) duplicates_ = kPatience;
}

/// The fastest trials, and then the best of the pool.
std::vector<Choices::Config> Population::parents() const {
  std::vector<const TrialRecord*> timed;
  for (const TrialRecord& trial : trials_) {
    if (trial.status == TrialStatus::Timed) timed.push_back(&trial);
  }
  std::ranges::sort(
      timed, {}, [](const TrialRecord* trial) { return std::pair(trial->relative, trial->code); });
  timed.resize(std::min(timed.size(), kMeasuredParents));
  auto parents = map_each(timed, [](const TrialRecord* trial) { return trial->config; });
  for (size_t i = 0; i < std::min(pool_.size(), kUnmeasuredParents); ++i) {
    parents.push_back(pool_[i].choices.config());
  }
  if (parents.empty()) parents.emplace_back();
  return parents;
}

std::vector<Choices> Population::breed(size_t count) {
  std::vector<Choices> offspring;
  if (search_ == Search::Random) {
    while (offspring.size() < count) offspring.push_back(Choices::at_random(explorer_.random()()));
    return offspring;
  }
  for (const Choices::Config& config : explorer_.restructurings()) {
    if (offspring.size() < count && explorer_.claim(config) && is_in(shard_, config))
      offspring.emplace_back(config);
  }
  const std::vector<Choices::Config> ranked = parents();
  const auto parent = [&] { return ranked[explorer_.draw_rank(ranked.size())]; };
  while (offspring.size() < count * kOffspringPerTrial && duplicates_ < kPatience) {
    const uint64_t way = explorer_.random()() % 8;
    if (way == 0) {
      offspring.push_back(Choices::at_random(explorer_.random()()));
      continue;
    }
    std::optional<Choices::Config> config = way <= 2 ? explorer_.neighbour() : std::nullopt;
    if (way == 3) {
      const Choices::Config mother = parent();
      config = explorer_.child(mother, parent());
    }
    if (!config) config = explorer_.mutant(parent());
    if (explorer_.claim(*config) && is_in(shard_, *config)) offspring.emplace_back(*config);
  }
  return offspring;
}

void Population::admit(std::optional<Candidate> candidate) {
  ++duplicates_;
  if (!candidate) return;
  explorer_.note(candidate->choices);
  explorer_.claim(candidate->choices.config());
  if (candidate->size > most_size_ || !codes_.insert(candidate->code).second) return;
  duplicates_ = 0;
  pool_.push_back(std::move(*candidate));
}

/// Lower is better. An untrained model leaves it to the space's own ranking.
std::vector<double> Population::scores(const CostModel& model) const {
  if (model.is_trained()) {
    return model.predict(of_default_,
                         map_each(pool_, [](const Candidate& p) { return p.features; }));
  }
  return map_each(pool_, [](const Candidate& candidate) {
    double score = 0;
    for (const auto& [knob, rank] : candidate.choices.config()) score += 0.02 * std::log1p(rank);
    return score;
  });
}

std::vector<Candidate> Population::select(size_t count, const CostModel& model) {
  std::erase_if(pool_,
                [&](const Candidate& candidate) { return positions_.contains(candidate.code); });
  if (search_ == Search::Random) return std::exchange(pool_, {});

  const std::vector<double> predicted = scores(model);
  std::vector<double> nearest(pool_.size(), kFar);
  const auto note_trial = [&](const Features& tried) {
    for (size_t i = 0; i < pool_.size() && !tried.empty(); ++i) {
      nearest[i] = std::min(nearest[i], distance(pool_[i].features, tried));
    }
  };
  for (const TrialRecord& trial : trials_) note_trial(trial.features);

  std::vector<size_t> order(pool_.size());
  std::iota(order.begin(), order.end(), 0);
  const auto score = [&](size_t i) {
    return std::tuple(!only_restructures(pool_[i].choices),
                      predicted[i] - (kNoveltyBonus * nearest[i] / kFar), i);
  };
  count = std::min(count, order.size());
  for (auto next = order.begin(); next != order.begin() + count; ++next) {
    std::ranges::sort(next, order.end(), {}, score);
    if (explorer_.random()() % kTrialsPerRandomPick == 0) {
      std::iter_swap(next, next + (explorer_.random()() % (order.end() - next)));
    }
    note_trial(pool_[*next].features);
  }
  std::vector<Candidate> selected;
  std::vector<Candidate> waiting;
  for (const size_t i : order) {
    if (waiting.size() == kLargestPool) codes_.erase(pool_[i].code);
    if (waiting.size() == kLargestPool) continue;
    (selected.size() < count ? selected : waiting).push_back(std::move(pool_[i]));
  }
  pool_ = std::move(waiting);
  return selected;
}

bool Population::learn(const TrialRecord& trial) {
  codes_.insert(trial.code);
  explorer_.claim(trial.config);
  const auto [position, is_new] = positions_.try_emplace(trial.code, trials_.size());
  if (is_new) trials_.emplace_back();
  trials_[position->second] = trial;
  return is_new;
}

const TrialRecord* Population::find(uint64_t code) const {
  const auto position = positions_.find(code);
  return position != positions_.end() ? &trials_[position->second] : nullptr;
}

bool Population::is_exhausted() const { return pool_.empty() && duplicates_ >= kPatience; }

}  // namespace tilewright::tuning
