#include "driver/compile/user_schedules/claim_stages.h"

#include <algorithm>
#include <optional>

#include "driver/compile/user_schedules/user_steps.h"
#include "graph/dataflow.h"
#include "graph/gather_results.h"
#include "ir/error.h"

namespace tilewright {
namespace {

const Stage* find_stage(const Program& program, const std::string& name) {
  const auto found = std::ranges::find(program.stages, name, &Stage::name);
  return found != program.stages.end() ? &*found : nullptr;
}

/// Why a stage is in a kernel: the step to show if it cannot be, or none for the schedule itself.
struct Claim {
  const UserSchedule* schedule;
  std::optional<size_t> step;

  template <typename... Args>
  [[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) const {
    refuse_at(*schedule, step, fmt::format(format, std::forward<Args>(args)...));
  }
};

class Claims {
 public:
  Claims(const Graph& graph, const Program& original)
      : graph_(graph),
        original_(original),
        stages_(graph.program.stages),
        flow_(graph.program),
        together_(results_together(graph.program)),
        claims_(stages_.size()) {}

  /// Claims the result, the stages that steps change, and all that lies between.
  void add(const UserSchedule& user_schedule) {
    const Claim whole{&user_schedule};
    const size_t result = locate(user_schedule.result, whole, /*needs_loops=*/true);
    if (stages_[result].role == Role::WordView)
      whole.reject("{} is a view, which nothing computes; remove its schedule",
                   user_schedule.result);
    take(result, whole);
    const std::vector<bool> feeds_result = sources_of(result);
    for (const auto& [name, step, is_changed] : mentions_in(user_schedule.steps)) {
      const Claim claim{&user_schedule, step};
      const bool is_layout = std::holds_alternative<steps::SetLayout>(user_schedule.steps[step]);
      const size_t position = locate(name, claim, is_changed && !is_layout);
      if (!feeds_result[position]) {
        claim.reject("{} is not computed from {}; move the step to a schedule whose result is",
                     user_schedule.result, name);
      }
      if (is_changed && stages_[position].is_computed()) take(position, claim);
    }
    for (size_t i = 0; i < together_[result].back(); ++i) {
      if (owner_of(i) != &user_schedule) continue;
      for (const size_t reader : flow_.readers[i]) {
        if (feeds_result[reader]) take(reader, *claims_[i]);
      }
    }
  }

  /// Gives each kernel the rest of its stages' statements, as far as no other has a use for them.
  void add_internal_stages() {
    for (size_t i = stages_.size(); i-- > 0;) {
      if (claims_[i] || !stages_[i].is_computed() || flow_.is_output[i] || together_[i].size() > 1)
        continue;
      if (stages_[i].role == Role::WordView) continue;  // Nothing has to compute it.
      const std::vector<size_t>& readers = flow_.readers[i];
      const auto is_alike = [&](size_t reader) { return owner_of(reader) == owner_of(readers[0]); };
      const auto is_sibling = [&](size_t reader) { return share_statement(i, reader); };
      if (std::ranges::all_of(readers, is_alike) && std::ranges::any_of(readers, is_sibling)) {
        claims_[i] = claims_[readers[0]];
      }
    }
  }

  [[nodiscard]] StageGroup group_of(const UserSchedule& user_schedule) const {
    StageGroup group;
    for (size_t i = 0; i < stages_.size(); ++i) {
      if (owner_of(i) != &user_schedule) continue;
      const auto is_result = [&](size_t each) {
        return stages_[each].name() == user_schedule.result;
      };
      if (std::ranges::none_of(together_[i], is_result)) check_private(i);
      group.push_back(i);
    }
    return group;
  }

 private:
  [[nodiscard]] const UserSchedule* owner_of(size_t position) const {
    return claims_[position] ? claims_[position]->schedule : nullptr;
  }

  [[nodiscard]] size_t locate(const std::string& name, const Claim& claim, bool needs_loops) const {
    const Stage* stage = find_stage(graph_.program, name);
    if (stage != nullptr && (stage->is_computed() || !needs_loops)) return stage - stages_.data();
    const Stage* before = find_stage(original_, name);
    const char* remedy = claim.step ? "remove the step" : "remove its schedule";
    if (before == nullptr) {
      auto known = map_each(stages_, [](const Stage& each) { return each.name(); });
      append(known, stages_made_by(claim.schedule->steps));
      const std::string nearest = suggest(name, known);
      claim.reject("there is no stage {}{}", quote(name),
                   nearest.empty() ? "; --emit schedule shows the stages of each kernel" : nearest);
    }
    if (stage != nullptr && !before->is_computed()) {
      claim.reject(
          "{} is given, not computed, so it has no loops; cache_read makes a copy that has", name);
    }
    if (find_stage(without_dead_stages(original_), name) == nullptr) {
      claim.reject("no output needs {}, so it is never computed; {}", name, remedy);
    }
    claim.reject("{} was folded away at compile time, because constants alone decide it; {}", name,
                 remedy);
  }

  /// Marks the stage at `result` and all that it is computed from.
  [[nodiscard]] std::vector<bool> sources_of(size_t result) const {
    std::vector<bool> is_source(stages_.size());
    for (size_t i = together_[result].back() + 1; i-- > 0;) {
      is_source[i] = contains(together_[result], i) ||
                     std::ranges::any_of(flow_.readers[i],
                                         [&](size_t reader) -> bool { return is_source[reader]; });
    }
    return is_source;
  }

  void take(size_t position, const Claim& claim) {
    const UserSchedule* owner = owner_of(position);
    if (owner == nullptr) {
      for (const size_t each : together_[position]) claims_[each] = claim;
    }
    if (owner == nullptr || owner == claim.schedule) return;
    claim.reject(
        "{} already belongs to the schedule of {}{}, and a stage runs in one kernel; merge the two "
        "schedules, or take the stage out of one",
        stages_[position].name(), owner->result,
        owner->place.position.empty() ? "" : " at " + owner->place.position);
  }

  /// A statement may have several nodes, which all bear its name.
  [[nodiscard]] bool share_statement(size_t a, size_t b) const {
    const auto first = graph_.origins.find(stages_[a].tensor);
    const auto second = graph_.origins.find(stages_[b].tensor);
    if (first == graph_.origins.end() || second == graph_.origins.end()) return false;
    const auto name_of = [&](size_t node) { return graph_.nodes[node].name; };
    const std::vector<std::string> names = map_each(second->second, name_of);
    return std::ranges::any_of(first->second,
                               [&](size_t node) { return contains(names, name_of(node)); });
  }

  /// A kernel stores only the results of the stage that its schedule is named after.
  void check_private(size_t position) const {
    const Claim& claim = *claims_[position];
    const auto reject = [&](const std::string& problem) {
      claim.reject(
          "this puts {0} inside the kernel of {1}, but {2}; give {0} a schedule of its own, or "
          "define it a second time for {1} alone",
          stages_[position].name(), claim.schedule->result, problem);
    };
    if (flow_.is_output[position]) reject("it is also an output");
    for (const size_t reader : flow_.readers[position]) {
      if (owner_of(reader) != claim.schedule) reject(stages_[reader].name() + " reads it too");
    }
  }

  const Graph& graph_;
  const Program& original_;
  const std::vector<Stage>& stages_;
  Dataflow flow_;
  std::vector<StageGroup> together_;
  std::vector<std::optional<Claim>> claims_;
};

}  // namespace

std::vector<StageGroup> claim_stages(const Graph& graph, const Program& original,
                                     const std::vector<UserSchedule>& schedules) {
  Claims claims(graph, original);
  for (const UserSchedule& user_schedule : schedules) claims.add(user_schedule);
  claims.add_internal_stages();
  return map_each(
      schedules, [&](const UserSchedule& user_schedule) { return claims.group_of(user_schedule); });
}

}  // namespace tilewright
