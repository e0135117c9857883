#include "graph/keep_last_steps.h"

#include <algorithm>

#include "graph/patterns.h"
#include "te/check_reads.h"
#include "te/recurrence.h"
#include "te/tensor.h"

namespace tilewright {
namespace {

bool is_at_last_step(const Load& read, const Scan& scan) {
  const Index& step = read.indices[scan.step];
  const Require* check = check_in(step);
  return (check != nullptr ? to_index(check->value) : step) == last_step(scan);
}

Stage copy_last_step(const Stage& state, const std::string& name) {
  const Scan& scan = *state.as<Scan>();
  Shape shape = state.tensor.shape();
  const Index steps = std::exchange(shape[scan.step], 1);
  const std::vector<Var> axes = make_axes(shape);
  std::vector<Index> at = as_indices(axes);
  at[scan.step] = last_step(scan);
  const DType type = state.tensor.type();
  return {.tensor = Buffer(name, type, shape),
          .definition = Map{axes, select(steps > 0, load(state.tensor, at), constant(type, 0))},
          .role = Role::LastStep};
}

Stage reading_copy(const Stage& reader, const Stage& state, const Buffer& copy) {
  return reader.with_loads([&](const Load& read) -> std::optional<Expr> {
    if (read.buffer != state.tensor) return std::nullopt;
    std::vector<Index> at = read.indices;
    const Index step = std::exchange(at[state.as<Scan>()->step], 0);
    const Require* check = check_in(step);
    return check != nullptr ? require(check->condition, load(copy, at), check->message)
                            : load(copy, at);
  });
}

}  // namespace

void keep_last_steps(Graph& graph, const PassOptions& options) {
  std::vector<Stage>& stages = graph.program.stages;
  const Dataflow flow(graph.program);
  const std::set<std::string>& named = options.constraints.stages;
  std::unordered_map<Buffer, Stage> copies;
  for (const Recurrence& recurrence : find_recurrences(graph.program)) {
    for (const size_t position : recurrence) {
      const Stage& state = stages[position];
      const auto* scan = state.as<Scan>();
      const std::string name = state.name() + "_last";
      if (scan == nullptr || flow.is_output[position] || (!named.empty() && !named.contains(name)))
        continue;
      const auto reads_last_step = [&](size_t reader) {
        return std::ranges::all_of(reads_of(stages[reader], state.tensor),
                                   [&](const Load& read) { return is_at_last_step(read, *scan); });
      };
      if (!std::ranges::all_of(flow.readers[position], reads_last_step)) continue;
      const Stage& copy = copies.emplace(state.tensor, copy_last_step(state, name)).first->second;
      for (const size_t reader : flow.readers[position]) {
        stages[reader] = reading_copy(stages[reader], state, copy.tensor);
      }
    }
  }
  replace_stages(graph, [&](const Stage& stage) {
    return copies.contains(stage.tensor) ? std::vector{stage, copies.at(stage.tensor)}
                                         : std::vector<Stage>();
  });
}

}  // namespace tilewright
