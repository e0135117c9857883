#include "frontends/state_request.h"

#include <algorithm>
#include <optional>

#include "ir/error.h"

namespace tilewright {
namespace {

/// The text that the `*` of `pattern` stands for in `name`, which is empty if it has none.
std::optional<std::string> match_name(std::string_view pattern, std::string_view name) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos)
    return pattern == name ? std::optional<std::string>("") : std::nullopt;
  if (name.size() + 1 < pattern.size() || !name.starts_with(pattern.substr(0, star)) ||
      !name.ends_with(pattern.substr(star + 1)))
    return std::nullopt;
  return std::string(name.substr(star, name.size() + 1 - pattern.size()));
}

std::vector<std::string> matches_among(std::string_view pattern, std::vector<std::string> names) {
  std::erase_if(names, [&](const std::string& name) { return !match_name(pattern, name); });
  return names;
}

size_t input_position(const Graph& graph, const std::string& output, const std::string& input) {
  const auto names = map_each(graph.inputs, std::mem_fn(&Port::name));
  const auto found = std::ranges::find(names, input);
  if (found != names.end()) return found - names.begin();
  const std::string hint = suggest(input, names);
  refuse("--state feeds {} to {}, but the model has no such input{}", quote(output), quote(input),
         hint.empty() ? "; `tilewright inspect` lists them" : hint);
}

std::vector<SizeCheck> all_checks(const Graph& graph) {
  std::vector<SizeCheck> checks = graph.program.checks;
  for (const BasicBlock& block : graph.control.blocks) append(checks, block.checks);
  return checks;
}

}  // namespace

std::vector<std::string> state_outputs(const ImportOptions& options,
                                       const std::vector<std::string>& declared,
                                       const std::vector<std::string>& known) {
  if (!options.states.empty() && !options.gradients.empty())
    refuse("gradients cannot flow from call to call; drop --state or --grad");
  std::vector<std::string> outputs;
  for (const auto& [output, input] : options.states) {
    const auto stars = std::ranges::count(output, '*');
    if (stars > 1 || stars != std::ranges::count(input, '*')) {
      refuse("--state pairs {} with {}; write one '*' on each side, or none", quote(output),
             quote(input));
    }
    std::vector<std::string> found = matches_among(output, declared);
    if (found.empty()) found = matches_among(output, known);
    if (found.empty()) {
      const std::string hint = suggest(output, declared);
      refuse("--state names the output {}, but the model has no such tensor{}", quote(output),
             hint.empty() ? "; write OUTPUT=INPUT, in this order" : hint);
    }
    append(outputs, found);
  }
  return outputs;
}

std::vector<StatePair> state_pairs(const Graph& graph, const ImportOptions& options) {
  std::vector<StatePair> pairs;
  for (size_t output = 0; output < graph.outputs.size(); ++output) {
    const std::string& name = graph.outputs[output].name;
    for (auto [pattern, input] : options.states) {
      const std::optional<std::string> text = match_name(pattern, name);
      if (!text) continue;
      if (const size_t star = input.find('*'); star != std::string::npos)
        input.replace(star, 1, *text);
      const size_t position = input_position(graph, name, input);
      const auto rival = std::ranges::find(pairs, position, &StatePair::input);
      if (rival == pairs.end()) {
        pairs.push_back({output, position, contains(options.outputs, name)});
      } else if (graph.outputs[rival->output].name != name) {
        refuse("--state feeds both {} and {} to {}; keep one",
               quote(graph.outputs[rival->output].name), quote(name), quote(input));
      }
    }
  }
  return pairs;
}

std::map<std::string, std::string> tied_sizes(const Graph& graph,
                                              const std::vector<StatePair>& pairs) {
  std::map<std::string, std::string> tied;
  const std::vector<Var> own = sizes_of_states_alone(graph, pairs);
  if (own.empty()) return tied;
  for (const SizeCheck& check : all_checks(graph)) {
    const std::vector<Var> sizes = vars_in(check.condition);
    for (const Var& size : sizes) {
      const auto holds_at = [&](const Index& value) {
        return substitute(check.condition, {{size, value}}).is(1);
      };
      if (!contains(own, size) || holds_at(0)) continue;
      for (const Var& other : sizes) {
        // A lower bound, as in `size >= other`, is no tie.
        if (other.source() == nullptr && !contains(own, other) && holds_at(other) &&
            !holds_at(other + 2))
          tied.emplace(size.name(), other.name());
      }
    }
  }
  return tied;
}

}  // namespace tilewright
