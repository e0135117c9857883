#include "frontends/tensorflow/control_flow.h"

#include <algorithm>
#include <set>

#include <map>
#include <memory>
#include "frontends/branches.h"
#include "frontends/input_file.h"
#include "frontends/loops.h"
#include "frontends/tensorflow/regions.h"
#include "frontends/tensorflow/tensor_lists.h"
#include "te/ops/broadcast.h"

namespace tilewright::tensorflow {
namespace {

using Names = std::vector<TensorName>;
using Tensors = std::vector<Tensor>;
using Members = std::vector<const FileNode*>;

/// The nodes that make one loop.
struct Frame {
  std::string region;
  Members exits;
  /// For each value that goes round: its Merge, its first value and its next one.
  Members merges;
  Names firsts;
  Names nexts;
  TensorName condition;
};

class FlowImporter {
 public:
  FlowImporter(const std::vector<FileNode>& nodes, Scope& scope,
               const std::function<void(const FileNode&)>& add_node)
      : scope_(scope), add_node_(add_node) {
    for (const FileNode& node : nodes) nodes_.emplace(node.name, &node);
    for (const FileNode& node : nodes) {
      if (node.op == "Merge" || node.op == "LoopCond") joints_[inner_region(node)].push_back(&node);
      if (node.op == "Exit") joints_[region_of(node.inputs[0])].push_back(&node);
    }
  }

  /// Adds what `roots` need, as far as that lies in `region` or around it.
  void add_needed(const Names& roots, const std::string& region) {
    for (const FileNode* node : missing_for(roots)) {
      if (!has(*node) && node->op != "NextIteration" && !lies_inside(node->region, region))
        add(*node);
    }
  }

 private:
  [[nodiscard]] const FileNode& node_of(const TensorName& name) const {
    return *nodes_.at(name.node);
  }
  [[nodiscard]] bool has(const FileNode& node) const { return scope_.entries.contains(node.name); }
  [[nodiscard]] std::string region_of(const TensorName& name) const {
    return tensorflow::region_of(node_of(name), name.index);
  }

  [[nodiscard]] bool closes_loop(const FileNode& merge) const {
    return std::ranges::any_of(merge.inputs, [&](const TensorName& input) {
      return node_of(input).op == "NextIteration";
    });
  }

  /// For the Merge of a branch, its false arm. For any other node, its own region.
  [[nodiscard]] std::string inner_region(const FileNode& node) const {
    if (node.op != "Merge" || closes_loop(node)) return node.region;
    return std::min(region_of(node.inputs[0]), region_of(node.inputs[1]));
  }

  /// The nodes behind `roots` that have not been added, in the graph's order.
  [[nodiscard]] std::set<const FileNode*> missing_for(Names roots) const {
    std::set<const FileNode*> missing;
    while (!roots.empty()) {
      const FileNode& node = node_of(roots.back());
      roots.pop_back();
      if (!has(node) && missing.insert(&node).second) append(roots, node.inputs);
    }
    return missing;
  }

  void define(const FileNode& node, Tensors results) {
    scope_.entries.insert_or_assign(node.name, Scope::Entry{&node, std::move(results)});
    added_.push_back(&node);
  }

  void add(const FileNode& node) {
    if (!is_control_flow(node.op)) {
      add_node_(node);
      added_.push_back(&node);
    } else if (node.op == "Merge" || node.op == "Exit") {
      if (contains(open_, &node) || (node.op == "Merge" && closes_loop(node)))
        refuse("{}: it depends on its own result; export the graph again",
               node.origin().describe());
      open_.push_back(&node);
      const auto leave = [](Members* open) { open->pop_back(); };
      const std::unique_ptr<Members, decltype(leave)> inside(&open_, leave);
      node.op == "Merge" ? add_branch_of(node) : add_loop_of(node);
    } else {
      const Tensor value = tensor(node.inputs[0]);
      define(node, {value, value});
    }
  }

  [[nodiscard]] Tensor tensor(const TensorName& name) const { return scope_.tensor(name); }

  /// Runs `work`, and then forgets the nodes that it has added.
  template <typename Work>
  auto locally(const Work& work) {
    const auto forget = [first = added_.size()](FlowImporter* self) {
      for (; self->added_.size() > first; self->added_.pop_back())
        self->scope_.entries.erase(self->added_.back()->name);
    };
    const std::unique_ptr<FlowImporter, decltype(forget)> inside(this, forget);
    return work();
  }

  Tensors evaluate(const Names& roots, const std::string& region) {
    add_needed(roots, region);
    return map_each(roots, [&](const TensorName& root) { return tensor(root); });
  }

  /// Any number but 0 counts as true.
  Expr condition_of(const FileNode& user, const Tensor& predicate) {
    if (element_count(predicate.shape()) != 1)
      refuse("{}: the predicate is {}; give a scalar", user.origin().describe(),
             ops::type_of(predicate));
    const Tensor flag = ops::map_elements(
        "flag", predicate, [](const Expr& value) { return cast(DType::Bool, value); });
    return scope_.builder.condition_of(user.origin(),
                                       scope_.builder.add_node(user.origin(), {flag})[0]);
  }

  /// The nodes of a branch's arms that `merge` needs.
  [[nodiscard]] std::set<const FileNode*> interior_of(const FileNode& merge) const {
    std::set<const FileNode*> interior;
    for (Names pending = merge.inputs; !pending.empty();) {
      const FileNode& node = node_of(pending.back());
      pending.pop_back();
      const bool is_inner = lies_inside(node.region, merge.region) || node.op == "NextIteration";
      if (is_inner && interior.insert(&node).second) append(pending, node.inputs);
    }
    return interior;
  }

  /// Several branches may share a predicate. Those Merges belong together whose arms share nodes.
  [[nodiscard]] Members merges_with(const FileNode& first) const {
    Members merges{&first};
    std::set<const FileNode*> interior = interior_of(first);
    for (const FileNode* other : joints_.at(inner_region(first))) {
      if (other == &first || has(*other)) continue;
      std::set<const FileNode*> own = interior_of(*other);
      if (std::ranges::none_of(own, [&](const FileNode* node) { return interior.contains(node); }))
        continue;
      merges.push_back(other);
      interior.merge(own);
    }
    return merges;
  }

  [[nodiscard]] const FileNode& switch_into(const std::string& false_arm) const {
    for (const auto& [name, node] : nodes_) {
      if (node->op == "Switch" && tensorflow::region_of(*node, 0) == false_arm) return *node;
    }
    refuse("a Merge has no Switch before it; export the graph again");
  }

  void add_branch_of(const FileNode& first) {
    const Members merges = merges_with(first);
    const std::string false_arm = inner_region(first);
    Names if_false;
    Names if_true;
    for (const FileNode* merge : merges) {
      for (const TensorName& input : merge->inputs)
        (region_of(input) == false_arm ? if_false : if_true).push_back(input);
    }
    add_needed(if_false, first.region);
    add_needed(if_true, first.region);
    const auto arm = [&](const Names& results) {
      return [&] { return locally([&] { return evaluate(results, region_of(results[0])); }); };
    };
    const Tensor predicate = evaluate({switch_into(false_arm).inputs[1]}, first.region).front();
    try {
      const Tensors results = add_branch(scope_.builder, {first.origin(),
                                                          condition_of(first, predicate),
                                                          {"the true arm", arm(if_true)},
                                                          {"the false arm", arm(if_false)}});
      for (size_t i = 0; i < merges.size(); ++i) define(*merges[i], {results[i]});
    } catch (const ArmsDiffer&) {
      refuse("{}: the result's rank depends on the predicate{}; choose an arm with --set",
             first.origin().describe(), scope_.builder.dependence_of(predicate));
    }
  }

  [[nodiscard]] Frame frame_of(const FileNode& exit) const {
    Frame frame{region_of(exit.inputs[0])};
    for (const FileNode* joint : joints_.at(frame.region)) {
      if (joint->op == "Exit") frame.exits.push_back(joint);
      if (joint->op == "LoopCond") frame.condition = joint->inputs[0];
      if (joint->op != "Merge") continue;
      frame.merges.push_back(joint);
      for (const TensorName& input : joint->inputs) {
        const FileNode& source = node_of(input);
        source.op == "NextIteration" ? frame.nexts.push_back(source.inputs[0])
                                     : frame.firsts.push_back(input);
      }
    }
    if (!frame.condition.node.empty()) return frame;
    refuse("{}: its loop has no LoopCond; export the graph again", exit.origin().describe());
  }

  /// The values of `roots` in an iteration whose Merges have `values`.
  Tensors evaluate_in(const Frame& frame, const Tensors& values, const Names& roots) {
    return locally([&] {
      for (size_t i = 0; i < values.size(); ++i) define(*frame.merges[i], {values[i]});
      return evaluate(roots, frame.region);
    });
  }

  /// The node that writes an element of a list that starts empty, if that is all that an iteration
  /// does to it. The elements are then stacked, and not carried.
  [[nodiscard]] const FileNode* list_writer(const Frame& frame, size_t position) const {
    if (!scope_.empty_lists.contains(tensor(frame.firsts[position]).buffer())) return nullptr;
    const auto past_copies = [&](const TensorName& name) {
      const FileNode* node = &node_of(name);
      while ((node->op == "Identity" || (node->op == "Switch" && node->opened.empty())) &&
             !node->inputs.empty())
        node = &node_of(node->inputs[0]);
      return node;
    };
    const FileNode* writer = past_copies(frame.nexts[position]);
    const std::optional<ListWrite> write = as_list_write(*writer);
    return write && past_copies(write->list) == frame.merges[position] ? writer : nullptr;
  }

  void add_loop_of(const FileNode& exit) {
    const Frame frame = frame_of(exit);
    const Names results =
        map_each(frame.exits, [](const FileNode* each) { return each->inputs[0]; });
    for (const Names& roots : {frame.firsts, frame.nexts, results, Names{frame.condition}})
      add_needed(roots, exit.region);

    const Tensors firsts =
        map_each(frame.firsts, [&](const TensorName& name) { return tensor(name); });
    Names roots = frame.nexts;
    std::vector<size_t> lists;
    for (size_t i = 0; i < firsts.size(); ++i) {
      const FileNode* writer = list_writer(frame, i);
      if (writer == nullptr) continue;
      const ListWrite write = as_list_write(*writer).value();
      roots[i] = write.list;
      append(roots, std::vector{write.index, write.element});
      lists.push_back(i);
    }
    const auto goes_on = [&](const Tensors& values) {
      return condition_of(exit, evaluate_in(frame, values, {frame.condition}).front());
    };
    const auto add_body = [&](const Index& /*iteration*/, const Tensors& carried) {
      const Tensors values = evaluate_in(frame, carried, roots);
      const auto first_scanned = values.begin() + std::ssize(carried);
      const Tensors next(values.begin(), first_scanned);
      return Iteration{goes_on(next), next, {first_scanned, values.end()}};
    };
    Tensors lasts = in_context("the loop of " + exit.origin().describe(), [&] {
      return add_loop(scope_.builder,
                      {exit.origin(), std::nullopt, goes_on(firsts), firsts, add_body});
    });
    for (size_t i = 0; i < lists.size(); ++i) {
      const auto stacks = lasts.begin() + std::ssize(firsts) + static_cast<ptrdiff_t>(2 * i);
      lasts[lists[i]] = scope_.builder.add_node(
          exit.origin(), {write_elements(scope_, firsts[lists[i]], stacks[0], stacks[1])})[0];
    }
    lasts.erase(lasts.begin() + std::ssize(firsts), lasts.end());
    const Tensors values = evaluate_in(frame, lasts, results);
    for (size_t i = 0; i < values.size(); ++i) define(*frame.exits[i], {values[i]});
  }

  Scope& scope_;
  const std::function<void(const FileNode&)>& add_node_;
  std::map<std::string, const FileNode*> nodes_;
  /// The Merge, LoopCond and Exit nodes of each loop, and the Merges of each false arm.
  std::unordered_map<std::string, Members> joints_;
  Members added_;
  /// The Merges and Exits that are being added.
  Members open_;
};

}  // namespace

void add_nodes(const std::vector<FileNode>& nodes, Scope& scope,
               const std::function<void(const FileNode&)>& add_node) {
  const Names all = map_each(nodes, [](const FileNode& node) { return TensorName{node.name}; });
  FlowImporter(nodes, scope, add_node).add_needed(all, "");
}

}  // namespace tilewright::tensorflow
