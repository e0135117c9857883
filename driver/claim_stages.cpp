#include "driver/claim_stages.h"

#include <algorithm>
#include <optional>

#include "driver/written_steps.h"
#include "graph/dataflow.h"
#include "ir/error.h"

namespace tilewright {
namespace {

const Stage* find_stage(const Program& program, const std::string& name) {
  const auto found = std::ranges::find(program.stages, name, &Stage::name);
  return found != program.stages.end() ? &*found : nullptr;
}

/// Why a stage is in a kernel: the step to show if it cannot be, or none for the schedule itself.
struct Claim {
  const WrittenSchedule* schedule;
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
        claims_(stages_.size()) {}

  /// Claims the result, the stages that steps change, and all that lies between.
  void add(const WrittenSchedule& written) {
    const Claim whole{&written};
    const size_t result = locate(written.result, whole, /*needs_loops=*/true);
    take(result, whole);
    const std::vector<bool> feeds_result = sources_of(result);
    for (const auto& [name, step, is_changed] : mentions_in(written.steps)) {
      const Claim claim{&written, step};
      const bool is_layout = std::holds_alternative<steps::SetLayout>(written.steps[step]);
      const size_t position = locate(name, claim, is_changed && !is_layout);
      if (!feeds_result[position]) {
        claim.reject("{} is not computed from {}; move the step to a schedule whose result is",
                     written.result, name);
      }
      if (is_changed && stages_[position].is_computed()) take(position, claim);
    }
    for (size_t i = 0; i < result; ++i) {
      if (owner_of(i) != &written) continue;
      for (const size_t reader : flow_.readers[i]) {
        if (feeds_result[reader]) take(reader, *claims_[i]);
      }
    }
  }

  /// Gives each kernel the rest of its stages' statements, as far as no other has a use for them.
  void add_internal_stages() {
    for (size_t i = stages_.size(); i-- > 0;) {
      if (claims_[i] || !stages_[i].is_computed() || flow_.is_output[i]) continue;
      const std::vector<size_t>& readers = flow_.readers[i];
      const auto is_alike = [&](size_t reader) { return owner_of(reader) == owner_of(readers[0]); };
      const auto is_sibling = [&](size_t reader) { return share_statement(i, reader); };
      if (std::ranges::all_of(readers, is_alike) && std::ranges::any_of(readers, is_sibling)) {
        claims_[i] = claims_[readers[0]];
      }
    }
  }

  [[nodiscard]] StageGroup group_of(const WrittenSchedule& written) const {
    StageGroup group;
    for (size_t i = 0; i < stages_.size(); ++i) {
      if (owner_of(i) != &written) continue;
      if (stages_[i].name() != written.result) check_private(i);
      group.push_back(i);
    }
    return group;
  }

 private:
  [[nodiscard]] const WrittenSchedule* owner_of(size_t position) const {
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
    is_source[result] = true;
    for (size_t i = result; i-- > 0;) {
      is_source[i] = std::ranges::any_of(flow_.readers[i],
                                         [&](size_t reader) -> bool { return is_source[reader]; });
    }
    return is_source;
  }

  void take(size_t position, const Claim& claim) {
    const WrittenSchedule* owner = owner_of(position);
    if (owner == nullptr) claims_[position] = claim;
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

  /// A kernel stores only its result.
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
  std::vector<std::optional<Claim>> claims_;
};

}  // namespace

std::vector<StageGroup> claim_stages(const Graph& graph, const Program& original,
                                     const std::vector<WrittenSchedule>& schedules) {
  Claims claims(graph, original);
  for (const WrittenSchedule& written : schedules) claims.add(written);
  claims.add_internal_stages();
  return map_each(schedules,
                  [&](const WrittenSchedule& written) { return claims.group_of(written); });
}

}  // namespace tilewright
