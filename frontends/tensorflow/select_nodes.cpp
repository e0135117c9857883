#include "frontends/tensorflow/select_nodes.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "frontends/node_order.h"
#include "ir/error.h"

namespace tilewright::tensorflow {
namespace {

using Names = std::unordered_set<std::string>;

/// The results that a caller would want. Those of a batch norm after the first serve training.
int64_t count_results(const FileNode& node) {
  if (node.op == "NoOp" || node.op == "Assert" || node.op.starts_with("Placeholder")) return 0;
  if (node.op == "TopKV2" || node.op == "ListDiff") return 2;
  if (node.op == "IdentityN" || node.op == "ShapeN") return std::ssize(node.inputs);
  const auto* parts = node.find<int64_t>(node.op == "Unpack" ? "num" : "num_split");
  return parts != nullptr ? std::clamp<int64_t>(*parts, 1, kMostResults) : 1;
}

Names after_inputs(const GraphFile& file) {
  std::unordered_map<std::string, std::vector<const FileNode*>> readers;
  std::vector<const FileNode*> pending;
  for (const FileNode& node : file.nodes) {
    for (const TensorName& input : node.inputs) readers[input.node].push_back(&node);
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
  // Cut here, a loop is refused by the names of its operators and not as a cycle.
  if (node.op == "NextIteration") return links;
  for (const TensorName& input : node.inputs) links.inputs.push_back(input.node);
  append(links.inputs, node.controls);
  return links;
}

/// Follows constant booleans through nodes given in order, and notes which never run.
class Branches {
 public:
  void visit(FileNode& node) {
    const auto is_off = [&](const TensorName& input) { return is_dead(input); };
    if (node.op == "Merge") {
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
    // tf.cond leaves an identity on each side of its predicate, whether or not a branch needs it.
    if (node.op == "Identity" && !node.inputs.empty() && switches.contains(node.inputs[0].node)) {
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
                                   const std::vector<std::string>& fed) {
  for (FileNode& node : nodes) {
    if (node.op == "PlaceholderWithDefault" && contains(fed, node.name)) node.op = "Placeholder";
    if (node.op == "Placeholder") node.inputs.clear();
  }
  const std::vector<TensorName> results = map_each(outputs, TensorName::parse);
  const auto roots = map_each(results, [](const TensorName& result) { return result.node; });
  const std::vector<size_t> order = needed_nodes(map_each(nodes, linked), {}, roots);

  Branches branches;
  for (const size_t position : order) branches.visit(nodes[position]);
  for (const TensorName& result : results) {
    if (!branches.is_dead(result)) continue;
    refuse("{} lies in a branch that is never taken; choose another output", quote(result.text()));
  }

  Names needed(roots.begin(), roots.end());
  for (const size_t position : std::views::reverse(order)) {
    const FileNode& node = nodes[position];
    if (!needed.contains(node.name)) continue;
    for (const TensorName& input : node.inputs) needed.insert(input.node);
  }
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
