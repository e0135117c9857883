#include "graph/restore_outputs.h"

#include <unordered_set>

#include "graph/dataflow.h"

namespace tilewright {
namespace {

Stage copy_of(const Buffer& tensor, const std::string& name) {
  const std::vector<Var> axes = make_axes(tensor.shape());
  const bool is_empty = contains(tensor.shape(), Index(0));
  return {Buffer(name, tensor.type(), tensor.shape()),
          Map{axes, is_empty ? constant(tensor.type(), 0) : load(tensor, as_indices(axes))}};
}

}  // namespace

void restore_outputs(Graph& graph) {
  Program& program = graph.program;
  const Dataflow flow(program);
  std::unordered_set<Buffer> taken;
  for (Port& output : graph.outputs) {
    const size_t position = flow.positions.at(output.tensor);
    Stage& stage = program.stages[position];
    // A reduction keeps its blocks: they tell the schedule which axis to accumulate in vectors.
    if (stage.as<Map>() != nullptr && flow.readers[position].empty()) stage.layout = {};
    if (stage.is_computed() && stage.layout.is_plain() && taken.insert(stage.tensor).second) {
      continue;
    }
    const std::string name = output.name + (output.name == stage.name() ? "_copy" : "");
    program.stages.push_back(copy_of(output.tensor, name));
    const std::vector<size_t> nodes = graph.origins[output.tensor];
    output.tensor = program.stages.back().tensor;
    graph.origins[output.tensor] = nodes;
  }
  program.outputs = map_each(graph.outputs, [](const Port& output) { return output.tensor; });
  program = without_dead_stages(std::move(program));
}

}  // namespace tilewright
