#include "driver/compile/defined_model.h"

#include <algorithm>
#include <set>

#include "graph/name_stages.h"
#include "ir/error.h"

namespace tilewright {
namespace {

std::vector<Port> input_ports(const std::vector<Tensor>& inputs, const Program& program) {
  std::set<std::string> names;
  std::vector<Port> ports = map_each(inputs, [&](const Tensor& input) {
    if (program.stage(input.buffer()).as<Input>() == nullptr) {
      refuse("{} is listed as an input, but has a value of its own; list only placeholders",
             quote(input.name()));
    }
    if (!names.insert(input.name()).second) {
      refuse("two inputs are called {}; list each once, under a name of its own",
             quote(input.name()));
    }
    return Port{input.name(), input.buffer().detached()};
  });
  for (const Stage& stage : std::span(program.stages).subspan(ports.size())) {
    if (stage.as<Input>() == nullptr) continue;
    refuse("the outputs depend on {} placeholder {}, which is not among the inputs; add it to them",
           names.contains(stage.name()) ? "a second" : "the", quote(stage.name()));
  }
  return ports;
}

/// A call learns each size that data does not decide from an input's shape, and a library tells
/// sizes apart by their names.
void check_sizes(const Graph& graph) {
  std::set<std::string> names;
  for (const Var& size : graph.program.sizes()) {
    if (size.source() != nullptr) continue;
    if (!names.insert(size.name()).second) {
      refuse("two different sizes are called {}; share one Var::size, or rename one",
             quote(size.name()));
    }
    const auto gives_it = [&](const Port& input) { return contains(input.tensor.shape(), size); };
    if (std::ranges::none_of(graph.inputs, gives_it)) {
      refuse("no input gives the size {}; make it the whole extent of an input's axis",
             quote(size.name()));
    }
  }
}

/// Whether `compute` made `stage` for a reduction inside the definition of `owner`.
bool is_reduction_in(const Stage& stage, const Node& owner) {
  const auto* reduce = stage.as<Reduce>();
  return reduce != nullptr && stage.name() == owner.name + "_" + reduce->reducer.name;
}

/// Each definition is a node, as each statement of a kernel file is.
void add_nodes(Graph& graph) {
  const std::vector<Stage>& stages = graph.program.stages;
  const std::vector<std::vector<size_t>> readers = graph.program.readers();
  for (size_t i = stages.size(); i-- > 0;) {
    if (!stages[i].is_computed()) continue;
    size_t node = graph.nodes.size();
    for (const size_t reader : readers[i]) {
      const size_t owner = graph.origins.at(stages[reader].tensor).front();
      if (is_reduction_in(stages[i], graph.nodes[owner])) node = owner;
    }
    if (node == graph.nodes.size()) graph.nodes.push_back({stages[i].name(), "compute"});
    graph.origins[stages[i].tensor] = {node};
  }
  std::ranges::reverse(graph.nodes);
  for (auto& [tensor, nodes] : graph.origins)
    nodes.front() = graph.nodes.size() - 1 - nodes.front();
}

}  // namespace

const std::string& DefinedModel::stage_name(const Tensor& tensor) const {
  const auto found = stage_names.find(tensor.buffer());
  if (found == stage_names.end()) {
    refuse("{} is not part of this pipeline; name a tensor that its outputs are computed from",
           quote(tensor.name()));
  }
  return found->second;
}

DefinedModel define_model(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs) {
  if (outputs.empty()) refuse("the pipeline has no outputs; list the tensors to compute");
  DefinedModel model;
  model.program = collect(outputs, inputs);
  model.inputs = input_ports(inputs, model.program);
  check_sizes(model);
  add_nodes(model);

  const auto tensors = map_each(model.program.stages, [](const Stage& s) { return s.tensor; });
  name_stages(model);
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Stage& stage = model.program.stages[i];
    model.stage_names.emplace(tensors[i], stage.name());
    // A node ends up with the name of its last stage, which no other node has.
    if (stage.is_computed())
      model.nodes[model.origins.at(stage.tensor).front()].name = stage.name();
  }
  NameSupply names;
  for (const Port& input : model.inputs) names.reserve(input.name);
  for (const Buffer& output : model.program.outputs) {
    model.outputs.push_back({names.fresh(output.name()), output});
  }
  return model;
}

}  // namespace tilewright
