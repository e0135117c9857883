#include "driver/commands/bench/findings.h"

#include <algorithm>
#include <array>

#include "driver/commands/bench/spills.h"
#include "driver/reports/phrases.h"
#include "graph/patterns.h"
#include "graph/plan.h"
#include "ir/borders.h"
#include "ir/checked_index.h"
#include "ir/growth.h"
#include "schedules/lower.h"
#include "schedules/nest.h"

namespace tilewright {
namespace {

using Kind = Finding::Kind;

/// A nest with a smaller share of the kernel's instructions explains nothing.
constexpr double kLeastShare = 0.1;
/// Nor does a kernel with fewer instructions than this.
constexpr double kLeastInstructions = 4096;
constexpr double kLeastRepetition = 1.5;
/// Repeating fewer operations is cheaper than storing their result.
constexpr int64_t kCostlyOperations = 8;
constexpr double kLeastSpilledShare = 0.1;
/// A temporary is large if it is this many times the inputs and outputs.
constexpr double kLargeTemporary = 4;

std::vector<For> all_loops(const Nest& nest) {
  std::vector<For> loops = nest.enclosing;
  append(loops, nest.loops);
  return loops;
}

const Var* lanes_of(const Nest& nest) {
  const bool has_lanes = !nest.loops.empty() && nest.loops.back().kind >= LoopKind::Vectorized;
  return has_lanes ? &nest.loops.back().var : nullptr;
}

/// How often the nest computes each element of its stage.
double repetitions(const Nest& nest) {
  if (nest.enclosing.empty() || nest.stage->storage_scope) return 1;
  Shape trips = region_shape(nest.storage.region);
  for (const For& loop : nest.enclosing) trips.push_back(loop.var.extent());
  return std::max(count_at(trips) / count_at(nest.stage->stage.tensor.shape()), 1.0);
}

double instructions_of(const Nest& nest) {
  const Stage& stage = nest.stage->stage;
  if (!stage.is_computed()) return 0;
  const double lanes = lanes_of(nest) != nullptr ? count_at({lanes_of(nest)->extent()}) : 1;
  return repetitions(nest) * iteration_count(stage) *
         static_cast<double>(operation_count(stage) + 1) / lanes;
}

class Doctor {
 public:
  Doctor(const Kernel& kernel, const Schedule& schedule, const std::vector<Node>& nodes,
         const Target& target)
      : kernel_(kernel),
        schedule_(schedule),
        nodes_(nodes),
        target_(target),
        nests_(plan_nests(schedule)) {
    for (const Nest& nest : nests_) total_ += instructions_of(nest);
  }

  std::vector<Finding> run(double model_bytes) && {
    if (total_ < kLeastInstructions) return {};
    for (const Nest& nest : nests_) {
      check_size(nest, model_bytes);
      if (instructions_of(nest) < kLeastShare * total_) continue;
      check_lanes(nest);
      check_indices(nest);
      if (repetitions(nest) >= kLeastRepetition)
        add(Kind::Recomputation, nest.stage->name,
            "is computed {:.1f} times, because its pieces overlap", repetitions(nest));
    }
    check_inlined();
    if (!target_.is_gpu()) check_cores();
    return std::move(findings_);
  }

 private:
  /// A stage that a schedule has added is named after the one that it serves.
  [[nodiscard]] std::string place_of(std::string stage) const {
    while (!kernel_.origins.contains(stage) && contains(stage, '_')) stage.resize(stage.rfind('_'));
    if (kernel_.nodes.empty()) return "a copy";
    const Node& node =
        nodes_[kernel_.origins.contains(stage) ? kernel_.origins.at(stage) : kernel_.nodes.back()];
    return node.place.empty() ? node.describe() : node.place;
  }

  template <typename... Args>
  void add(Kind kind, const std::string& stage, fmt::format_string<Args...> format,
           Args&&... args) {
    const std::string text = stage + " " + fmt::format(format, std::forward<Args>(args)...);
    if (std::ranges::count(findings_, text, &Finding::text) == 0)
      findings_.push_back({kind, place_of(stage), text});
  }

  void check_lanes(const Nest& nest) {
    const Stage& stage = nest.stage->stage;
    if (lanes_of(nest) != nullptr || target_.is_gpu() || stage.as<Sort>() != nullptr) return;
    const char* reason = stage.as<Scatter>() != nullptr ? ", since its updates may collide" : "";
    add(Kind::ScalarLoop, nest.stage->name, "takes one element at a time{}",
        stage.as<Scan>() != nullptr ? ", since each step needs the last" : reason);
  }

  void check_indices(const Nest& nest) {
    const Var* lane = lanes_of(nest);
    std::vector<Load> reads;
    for (const Expr& value : nest.guarded_values) append(reads, loads_in(value));
    for (const Load& read : reads) {
      const std::string& tensor = schedule_.stage(read.buffer).name;
      for (const Index& index : read.indices) {
        const Index plain = plain_form(index);
        for (const Term& term : plain.terms()) {
          if (as_range_check(term.atom))
            add(Kind::Check, nest.stage->name,
                "tests each index into {}; a clamp would prove it valid", tensor);
          if (lane != nullptr && term.atom->has_loads && uses(Index(term.atom), *lane))
            add(Kind::Gather, nest.stage->name, "reads each lane of {} from an address of its own",
                tensor);
        }
      }
    }
  }

  void check_size(const Nest& nest, double model_bytes) {
    if (!nest.stage->stage.is_computed()) return;
    const auto bytes = static_cast<double>(estimate(nest.storage.buffer.bytes()));
    const auto is_expanded = [&](const Stage& stage) {
      return stage.is_computed() && is_expansion(stage, target_);
    };
    if (bytes > static_cast<double>(target_.core.l2_bytes * target_.threads) &&
        bytes > kLargeTemporary * model_bytes &&
        std::ranges::any_of(kernel_.program.stages, is_expanded)) {
      add(Kind::LargeTemporary, nest.stage->name, "stores {}, {:.0f} times the inputs and outputs",
          phrases::size_text(static_cast<int64_t>(bytes)), bytes / std::max(model_bytes, 1.0));
    }
  }

  /// A costly map that is inlined into a reduction is computed for each of its terms.
  void check_inlined() {
    const std::vector<Stage>& stages = kernel_.program.stages;
    const std::vector<std::vector<size_t>> readers = kernel_.program.readers();
    for (size_t i = 0; i < stages.size(); ++i) {
      const Stage& stage = stages[i];
      if (stage.as<Map>() == nullptr || schedule_.find(stage.name()) != nullptr ||
          (operation_count(stage) < kCostlyOperations && math_function_count(stage) == 0))
        continue;
      double evaluations = 0;
      for (const size_t reader : readers[i])
        evaluations += iteration_count(stages[reader]) *
                       static_cast<double>(reads_of(stages[reader], stage.tensor).size());
      const double times = evaluations / std::max(iteration_count(stage), 1.0);
      if (times > 2 * kLeastRepetition)
        add(Kind::Recomputation, stage.name(), "is inlined, and computed up to {:.0f} times",
            times);
    }
  }

  void check_cores() {
    const Nest& main = *std::ranges::max_element(nests_, {}, instructions_of);
    const SpillCount spills = count_spills(lower(schedule_, "kernel").function, target_);
    if (spills.moves > kLeastSpilledShare * spills.instructions) {
      add(Kind::Spills, main.stage->name,
          "has too few registers: {} of the {} instructions in its hottest loop use the stack",
          spills.moves, spills.instructions);
    }
    for (const Nest& nest : nests_) {
      const std::vector<For> loops = all_loops(nest);
      const auto tasks = std::ranges::find(loops, LoopKind::Parallel, &For::kind);
      const int64_t busy = tasks != loops.end() ? estimate(tasks->var.extent()) : 1;
      const double instructions = instructions_of(nest);
      if (busy < target_.threads && instructions >= 2 * kLeastShare * total_ &&
          instructions > 4 * target_.core.operation_rate * target_.core.launch_cycles)
        add(Kind::IdleThreads, nest.stage->name, "has work for {} of {} threads", busy,
            target_.threads);
    }
  }

  const Kernel& kernel_;
  const Schedule& schedule_;
  const std::vector<Node>& nodes_;
  const Target& target_;
  std::vector<Nest> nests_;
  double total_ = 0;
  std::vector<Finding> findings_;
};

}  // namespace

std::string_view to_string(Finding::Kind kind) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"scalar loop", "gather", "spills", "recomputation",
                                       "run-time check", "large temporary", "idle threads"});
  return kNames.at(static_cast<size_t>(kind));
}

std::vector<Finding> diagnose(const Kernel& kernel, const Schedule& schedule,
                              const std::vector<Node>& nodes, double model_bytes,
                              const Target& target) {
  return Doctor(kernel, schedule, nodes, target).run(model_bytes);
}

}  // namespace tilewright
