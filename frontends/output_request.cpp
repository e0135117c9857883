#include "frontends/output_request.h"

#include <algorithm>
#include <set>

#include "frontends/state_request.h"
#include "graph/add_gradients.h"
#include "graph/drop_dead_stages.h"
#include "ir/error.h"
#include "ir/printer.h"

namespace tilewright {
namespace {

void check_wanted(const std::vector<std::string>& wanted, const std::vector<std::string>& known) {
  std::set<std::string> seen;
  for (const std::string& name : wanted) {
    if (!contains(known, name)) {
      const std::string hint = suggest(name, known);
      refuse("--grad names {}, but the model has no such tensor{}", quote(name),
             hint.empty() ? "; name an input, a weight or the result of an operator" : hint);
    }
    if (!seen.insert(name).second) refuse("--grad names {} twice; list it once", quote(name));
  }
}

void check_name_is_free(const std::string& tensor, const std::vector<std::string>& known) {
  if (!contains(known, gradient_name(tensor))) return;
  refuse("the gradient of {} would be called {}, but the model has such a tensor; rename that one",
         quote(tensor), quote(gradient_name(tensor)));
}

/// A front end refuses any other unknown output in its own words.
void check_means_no_gradient(const std::string& output, const std::vector<std::string>& gradients,
                             const std::vector<std::string>& known) {
  if (!output.starts_with("d_")) return;
  if (contains(known, output.substr(2))) {
    refuse("--output names {}, a gradient that is not asked for; add {} to --grad", quote(output),
           quote(output.substr(2)));
  }
  if (const std::string hint = suggest(output, gradients); !hint.empty()) {
    refuse("--output names {}, but there is no such gradient{}", quote(output), hint);
  }
}

}  // namespace

OutputRequest::OutputRequest(const ImportOptions& options, const std::vector<std::string>& declared,
                             std::vector<std::string> known)
    : with_respect_to_(options.gradients), returned_(options.outputs), known_(std::move(known)) {
  check_wanted(with_respect_to_, known_);
  for (const std::string& name : with_respect_to_) check_name_is_free(name, known_);
  const std::vector<std::string> gradients = map_each(with_respect_to_, gradient_name);
  for (const std::string& name : returned_) {
    if (contains(gradients, name)) continue;
    forward_.push_back(name);
    if (!contains(known_, name)) check_means_no_gradient(name, gradients, known_);
  }
  const bool picks_gradients = forward_.size() < returned_.size();
  if (forward_.empty()) forward_ = declared;
  for (const std::string& name : state_outputs(options, declared, known_)) add_once(forward_, name);
  if (picks_gradients) return;
  returned_ = forward_;
  append(returned_, gradients);
}

std::vector<std::string> OutputRequest::imported() const {
  std::vector<std::string> names = forward_;
  if (!names.empty()) append(names, with_respect_to_);
  return names;
}

Graph OutputRequest::fulfil(Graph graph) const {
  if (with_respect_to_.empty()) return graph;
  const auto first_wanted = graph.outputs.begin() + std::ssize(forward_);
  const std::vector<Port> wanted(first_wanted, graph.outputs.end());
  graph.outputs.erase(first_wanted, graph.outputs.end());
  check_ports(graph.outputs, wanted);
  add_gradients(graph, wanted);

  graph.outputs = map_each(returned_, [&](const std::string& name) {
    return *std::ranges::find(graph.outputs, name, &Port::name);
  });
  graph.program.outputs = map_each(graph.outputs, [](const Port& port) { return port.tensor; });
  drop_dead_stages(graph);
  return graph;
}

void OutputRequest::check_ports(const std::vector<Port>& outputs,
                                const std::vector<Port>& wanted) const {
  const auto holds_floats = [](const Port& port) { return is_float(port.tensor.type()); };
  for (const Port& port : wanted) {
    if (!holds_floats(port)) {
      refuse(
          "--grad names {}, which is {}, but only a tensor of floats has a gradient; leave it out",
          quote(port.name), describe_type(port.tensor.type(), port.tensor.shape()));
    }
    if (contains(forward_, port.name)) {
      refuse(
          "--grad names the output {}, whose gradient {} is an input; leave it out, or choose "
          "other outputs with --output",
          quote(port.name), quote(gradient_name(port.name)));
    }
  }
  if (std::ranges::none_of(outputs, holds_floats)) {
    refuse("--grad needs an output of floats, but there is none among {}; choose one with --output",
           join(map_each(forward_, quote)));
  }
  for (const Port& output : outputs) {
    if (holds_floats(output)) check_name_is_free(output.name, known_);
  }
}

}  // namespace tilewright
