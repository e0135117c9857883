#include "driver/compile/backward_model.h"

#include "graph/add_gradients.h"
#include "graph/drop_dead_stages.h"
#include "ir/error.h"

namespace tilewright {
namespace {

void make_names_unique(std::vector<Port>& ports, NameSupply& names) {
  for (Port& port : ports) port.name = names.fresh(port.name);
}

}  // namespace

Model backward_model(const Model& model, const std::vector<size_t>& positions) {
  Model backward{static_cast<const Graph&>(model)};
  NameSupply forward_names;
  make_names_unique(backward.outputs,
                    forward_names);  // Each gets a gradient, even if listed twice.
  add_gradients(backward, map_each(positions, [&](size_t i) { return model.inputs.at(i); }));
  backward.outputs.erase(backward.outputs.begin(), backward.outputs.end() - std::ssize(positions));
  backward.program.outputs =
      map_each(backward.outputs, [](const Port& port) { return port.tensor; });
  NameSupply names;
  make_names_unique(backward.inputs, names);
  make_names_unique(backward.outputs, names);
  drop_dead_stages(backward);
  return backward;
}

}  // namespace tilewright
