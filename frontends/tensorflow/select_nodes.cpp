#include "frontends/tensorflow/select_nodes.h"

#include <algorithm>
#include <iterator>
#include <unordered_map>
#include <unordered_set>

#include "frontends/node_order.h"
#include "frontends/tensorflow/regions.h"
#include "ir/error.h"

namespace tilewright::tensorflow {
namespace {

using Names = std::unordered_set<std::string>;

/// The results that a caller would want. Those of a batch norm after the first serve training.
int64_t count_results(const FileNode& node) {
  if (node.op == "NoOp" || node.op == "Exit" || node.op == "Assert" ||
      node.op.starts_with("Placeholder"))
    return 0;
  if (node.op == "NonMaxSuppressionV5") return 3;
  if (node.op == "TopKV2" || node.op == "NonMaxSuppressionV4" || node.op == "ListDiff") return 2;
  if (node.op == "IdentityN" || node.op == "ShapeN") return std::ssize(node.inputs);
  const auto* parts = node.find<int64_t>(node.op == "Unpack" ? "num" : "num_split");
  return parts != nullptr ? std::clamp<int64_t>(*parts, 1, kMostResults) : 1;
}

Names after_inputs(const GraphFile& file) {
  std::unordered_map<std::string, std::vector<const FileNode*>> readers;
  std::vector<const FileNode*> pending;
  for (const FileNode& node : file.nodes) {
    for (const TensorName& input : node.inputs) readers[input.node].push_back(&node);
    // A constant in a branch waits for the predicate.
    for (const std::string& control :
         node.op == "Const" ? node.controls : std::vector<std::string>())
      readers[control].push_back(&node);
    if (node.op.starts_with("Placeholder")) pending.push_back(&node);
  }
  Names reached;
  while (!pending.empty()) {
    const FileNode* node = pending.back();
    pending.pop_back();
    if (reached.insert(node->name).second) append(pending, readers[node->name]);
  }
  return reached;
}

LinkedNode linked(const FileNode& node) {
  LinkedNode links{node.origin(), {}, {node.name}};
  // A loop is cut here, so that it is no cycle.
  if (node.op == "NextIteration") return links;
  for (const TensorName& input : node.inputs) links.inputs.push_back(input.node);
  append(links.inputs, node.controls);
  return links;
}

bool is_after_switch(const FileNode& node,
                     const std::unordered_map<std::string, const FileNode*>& nodes) {
  const auto source = node.inputs.empty() ? nodes.end() : nodes.find(node.inputs[0].node);
  return source != nodes.end() && source->second->op == "Switch" && !source->second->opened.empty();
}

/// The nodes that `roots` depend on. A node in an arm of a branch needs its Switch, even if only a
/// control input ties it to that.
Names behind(std::vector<std::string> roots,
             const std::unordered_map<std::string, const FileNode*>& nodes, bool follows_controls) {
  Names found;
  while (!roots.empty()) {
    const auto node = nodes.find(roots.back());
    roots.pop_back();
    if (node == nodes.end() || !found.insert(node->first).second) continue;
    for (const TensorName& input : node->second->inputs) roots.push_back(input.node);
    for (const std::string& control : node->second->controls) {
      const auto pivot = nodes.find(control);
      const bool is_pivot = pivot != nodes.end() && pivot->second->op == "Identity" &&
                            !pivot->second->region.empty() &&
                            is_after_switch(*pivot->second, nodes);
      if (follows_controls || is_pivot) roots.push_back(control);
    }
  }
  return found;
}

/// Follows constant booleans through nodes given in order, and notes which never run.
class Branches {
 public:
  explicit Branches(const ImportOptions& options) {
    for (const auto& [name, value] : options.constants) {
      if (value.size() == 1) flags_.emplace(name, value.at(0).cast(DType::Bool).is_true());
    }
  }

  void visit(FileNode& node) {
    const auto is_off = [&](const TensorName& input) { return is_dead(input); };
    const auto goes_round = [&](const TensorName& input) {
      return back_edges_.contains(input.node);
    };
    if (node.op == "NextIteration") {
      back_edges_.insert(node.name);
    } else if (node.op == "Merge" && std::ranges::none_of(node.inputs, goes_round)) {
      std::erase_if(node.inputs, is_off);
      if (node.inputs.empty()) dead_nodes_.insert(node.name);
      if (node.inputs.size() == 1) node.op = "Identity";
    } else if (std::ranges::any_of(node.inputs, is_off) ||
               std::ranges::any_of(node.controls,
                                   [&](const auto& name) { return dead_nodes_.contains(name); })) {
      dead_nodes_.insert(node.name);
    } else if (node.op == "Switch" && node.inputs.size() == 2) {
      resolve_switch(node);
    }
    if (const std::optional<bool> value = evaluate(node)) flags_.emplace(node.name, *value);
  }

  [[nodiscard]] bool never_runs(const FileNode& node) const {
    return dead_nodes_.contains(node.name);
  }
  [[nodiscard]] bool is_dead(const TensorName& name) const {
    return dead_nodes_.contains(name.node) || dead_results_.contains(name.text());
  }

 private:
  /// Result 0 runs if the predicate is false, and result 1 if it is true.
  void resolve_switch(FileNode& node) {
    const std::optional<bool> predicate = flag(node, 1);
    if (!predicate) return;
    dead_results_.insert(TensorName{node.name, *predicate ? 0U : 1U}.text());
    node.op = "IdentityN";
    node.inputs[1] = node.inputs[0];
    if (const std::optional<bool> passed = flag(node, 0)) {
      flags_.emplace(TensorName{node.name, *predicate ? 1U : 0U}.text(), *passed);
    }
  }

  [[nodiscard]] std::optional<bool> flag(const FileNode& node, size_t position) const {
    if (position >= node.inputs.size()) return std::nullopt;
    const auto found = flags_.find(node.inputs[position].text());
    return found != flags_.end() ? std::optional(found->second) : std::nullopt;
  }

  [[nodiscard]] std::optional<bool> evaluate(const FileNode& node) const {
    if (node.op == "Const") {
      const auto* value = node.find<StoredTensor>("value");
      if (value == nullptr || !value->dims.empty() || !value->type.known ||
          is_float(*value->type.known)) {
        return std::nullopt;
      }
      return value->bytes.find_first_not_of('\0') != std::string::npos;
    }
    const std::optional<bool> first = flag(node, 0);
    if (!first) return std::nullopt;
    const auto* target = node.find<StoredType>("DstT");
    if (node.op == "Identity" || node.op == "PlaceholderWithDefault" || node.op == "Squeeze" ||
        (node.op == "Cast" && target != nullptr && target->known == DType::Bool)) {
      return first;
    }
    if (node.op == "LogicalNot") return !*first;
    if (node.op == "LogicalAnd") return *first ? flag(node, 1) : first;
    if (node.op == "LogicalOr") return *first ? first : flag(node, 1);
    return std::nullopt;
  }

  std::unordered_map<std::string, bool> flags_;
  Names back_edges_;
  Names dead_nodes_;
  Names dead_results_;
};

}  // namespace

std::vector<std::string> find_sinks(const GraphFile& file) {
  Names used;
  Names switches;
  for (const FileNode& node : file.nodes) {
    for (const TensorName& input : node.inputs) used.insert(input.node);
    used.insert(node.controls.begin(), node.controls.end());
    if (node.op == "Switch") switches.insert(node.name);
  }
  const Names reached = after_inputs(file);
  std::vector<std::string> sinks;
  for (const FileNode& node : file.nodes) {
    if (used.contains(node.name) || (!reached.empty() && !reached.contains(node.name))) continue;
    // tf.cond leaves identities of its predicate and of both its sides, needed or not.
    if (node.op == "Identity" && !node.inputs.empty() &&
        (switches.contains(node.inputs[0].node) || node.name.ends_with("/pred_id"))) {
      continue;
    }
    for (int64_t i = 0; i < count_results(node); ++i) {
      sinks.push_back(TensorName{node.name, static_cast<size_t>(i)}.text());
    }
  }
  return sinks;
}

std::vector<FileNode> select_nodes(std::vector<FileNode> nodes,
                                   const std::vector<std::string>& outputs,
                                   const ImportOptions& options) {
  std::unordered_map<std::string, const FileNode*> by_name;
  for (FileNode& node : nodes) {
    by_name.emplace(node.name, &node);
    const bool is_fed = options.shapes.contains(node.name) || options.constants.contains(node.name);
    if (node.op == "PlaceholderWithDefault" && is_fed) node.op = "Placeholder";
    if (node.op == "Placeholder") node.inputs.clear();
  }
  const std::vector<TensorName> results = map_each(outputs, TensorName::parse);
  const auto roots = map_each(results, [](const TensorName& result) { return result.node; });
  const Names reached = behind(roots, by_name, /*follows_controls=*/true);
  std::vector<std::string> ends = roots;
  for (const FileNode& node : nodes) {
    if (node.op != "NextIteration" || !reached.contains(node.name)) continue;
    for (const TensorName& input : node.inputs) ends.push_back(input.node);
  }
  const std::vector<size_t> order = needed_nodes(map_each(nodes, linked), {}, ends);

  Branches branches(options);
  RegionFinder regions;
  for (const size_t position : order) {
    branches.visit(nodes[position]);
    if (!branches.never_runs(nodes[position])) regions.visit(nodes[position]);
  }
  for (const TensorName& result : results) {
    if (!branches.is_dead(result)) continue;
    refuse("{} lies in a branch that is never taken; choose another output", quote(result.text()));
  }
  const Names needed = behind(roots, by_name, /*follows_controls=*/false);
  // Inputs go first, so that they keep the file's order.
  std::vector<size_t> positions;
  const auto is_input = [&](size_t position) { return nodes[position].op == "Placeholder"; };
  std::ranges::copy_if(order, std::back_inserter(positions), is_input);
  std::ranges::sort(positions);
  std::ranges::remove_copy_if(order, std::back_inserter(positions), is_input);
  std::erase_if(positions, [&](size_t position) { return !needed.contains(nodes[position].name); });
  return map_each(positions, [&](size_t position) { return std::move(nodes[position]); });
}

}  // namespace tilewright::tensorflow
