#include "frontends/node_order.h"

#include <algorithm>
#include <unordered_map>

#include "ir/error.h"

namespace tilewright {
namespace {

using Nodes = std::vector<const LinkedNode*>;

class Dependencies {
 public:
  Dependencies(const std::vector<LinkedNode>& nodes, const std::vector<std::string>& given) {
    for (const std::string& name : given) define(name, nullptr);
    for (const LinkedNode& node : nodes) {
      for (const std::string& output : node.outputs) {
        if (!output.empty()) define(output, &node);
      }
    }
  }

  /// Null for a given name. A null `reader` stands for the model's outputs.
  [[nodiscard]] const LinkedNode* producer(const std::string& name,
                                           const LinkedNode* reader) const {
    if (const auto found = producers_.find(name); found != producers_.end()) return found->second;
    const std::string hint = suggest(name, names_);
    refuse("{} {}, but no input, initializer or node defines that name{}",
           reader != nullptr ? reader->node.describe() + " reads" : "the outputs include",
           quote(name), hint.empty() ? "; check the spelling, or export the model again" : hint);
  }

  /// Depth first, on a stack of its own: a chain of nodes can be longer than the call stack allows.
  [[nodiscard]] Nodes with_producers(const Nodes& roots) const {
    Nodes order;
    std::unordered_map<const LinkedNode*, bool> is_finished;
    std::vector<Visit> path;
    const auto enter = [&](const LinkedNode* node) {
      if (node == nullptr) return;
      const auto [entry, is_new] = is_finished.emplace(node, false);
      if (is_new) {
        path.push_back({node});
      } else if (!entry->second) {
        refuse_cycle(path, node);
      }
    };
    for (const LinkedNode* root : roots) {
      for (enter(root); !path.empty();) {
        const auto [node, next_input] = path.back();
        if (next_input == node->inputs.size()) {
          is_finished[node] = true;
          order.push_back(node);
          path.pop_back();
          continue;
        }
        ++path.back().next_input;
        if (!node->inputs[next_input].empty()) enter(producer(node->inputs[next_input], node));
      }
    }
    return order;
  }

 private:
  struct Visit {
    const LinkedNode* node = nullptr;
    size_t next_input = 0;
  };

  void define(const std::string& name, const LinkedNode* node) {
    if (!producers_.emplace(name, node).second) {
      refuse("the tensor {} is defined twice{}; give each tensor a name of its own", quote(name),
             node != nullptr ? ", the second time by " + node->node.describe() : "");
    }
    names_.push_back(name);
  }

  [[noreturn]] static void refuse_cycle(const std::vector<Visit>& path, const LinkedNode* start) {
    constexpr size_t kMostShown = 8;
    std::vector<std::string> steps;
    auto visit = std::ranges::find(path, start, &Visit::node);
    for (; visit != path.end() && steps.size() < kMostShown; ++visit) {
      steps.push_back(fmt::format("{} reads {}", visit->node->node.describe(),
                                  quote(visit->node->inputs[visit->next_input - 1])));
    }
    refuse("the graph has a cycle: {}{}; no node may depend on its own result", join(steps),
           visit != path.end() ? ", and so on" : "");
  }

  std::unordered_map<std::string, const LinkedNode*> producers_;
  std::vector<std::string> names_;
};

}  // namespace

std::vector<size_t> needed_nodes(const std::vector<LinkedNode>& nodes,
                                 const std::vector<std::string>& given,
                                 const std::vector<std::string>& outputs) {
  const Dependencies dependencies(nodes, given);
  Nodes needed = dependencies.with_producers(map_each(
      outputs, [&](const std::string& name) { return dependencies.producer(name, nullptr); }));
  std::ranges::sort(needed);  // They point into one vector, so this is the file's order.
  return map_each(dependencies.with_producers(needed),
                  [&](const LinkedNode* node) { return static_cast<size_t>(node - nodes.data()); });
}

}  // namespace tilewright
