#include "graph/recompute_expansions.h"

#include <algorithm>

#include "graph/dataflow.h"
#include "graph/patterns.h"
#include "graph/unroll_reductions.h"
#include "ir/growth.h"
#include "ir/prove.h"
#include "te/contraction.h"
#include "te/recurrence.h"

namespace tilewright {
namespace {

constexpr int64_t kMostTerms = 8;
/// How often the readers may evaluate an element between them.
constexpr double kMostEvaluations = 6;
/// A reader's register tile holds all the positions of an axis this short, which share an element.
constexpr int64_t kLongestSharedAxis = 4;
constexpr int64_t kMostOperations = 256;

/// The reads of `tensor` that `reader` makes for each element of it.
double evaluations_in(const Stage& reader, const Buffer& tensor) {
  double total = 0;
  std::vector<Var> loops = reader.axes();
  append(loops, reader.reduced_axes());
  for (const Load& read : reads_of(reader, tensor)) {
    Shape trips;
    for (const Var& loop : loops) {
      if (uses(read, loop) || !prove_at_most(loop.extent(), kLongestSharedAxis))
        trips.push_back(loop.extent());
    }
    total += worst_ratio(trips, tensor.shape());
  }
  return total;
}

std::optional<Expr> value_of(const Stage& stage) {
  if (stage.role != Role::None || stage.defines_size || !stage.layout.is_plain())
    return std::nullopt;
  const auto* map = stage.as<Map>();
  if (map != nullptr) return only_moves_data(stage) ? std::nullopt : std::optional(map->value);
  return unrolled_value(stage, kMostTerms);
}

}  // namespace

void recompute_expansions(Graph& graph, const PassOptions& options) {
  std::vector<Stage>& stages = graph.program.stages;
  Dataflow flow(graph.program);
  const std::vector<bool> is_in_scan = find_stages_in_scans(graph.program);
  bool has_changed = false;
  for (size_t i = 0; i < stages.size(); ++i) {
    const Stage& stage = stages[i];
    if (!stage.is_piecewise() || flow.is_output[i] || is_in_scan[i] ||
        !is_expansion(stage, options.target) || options.constraints.stages.contains(stage.name()))
      continue;
    const std::optional<Expr> value = value_of(stage);
    if (!value) continue;
    const Stage as_map{stage.tensor, Map{stage.axes(), *value}};
    double evaluations = 0;
    bool fits = true;
    for (const size_t position : flow.readers[i]) {
      const Stage& reader = stages[position];
      evaluations += evaluations_in(reader, stage.tensor);
      const int64_t operations =
          operation_count(reader) +
          (operation_count(as_map) * std::ssize(reads_of(reader, stage.tensor)));
      fits &= reader.role == Role::None && operations <= kMostOperations;
    }
    if (!fits || evaluations > kMostEvaluations ||
        options.choose({"expansions", {"recomputed", "stored"}, "stored", {&stage}}) !=
            "recomputed")
      continue;
    for (const size_t position : flow.readers[i]) {
      stages[position] = stages[position].with_inlined(as_map);
      for (const size_t node : std::vector(graph.origins[stage.tensor]))
        add_once(graph.origins[stages[position].tensor], node);
    }
    has_changed = true;
  }
  if (has_changed) graph.program = without_dead_stages(std::move(graph.program));
}

}  // namespace tilewright
