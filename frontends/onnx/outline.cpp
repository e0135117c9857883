#include "frontends/onnx/outline.h"

#include <algorithm>
#include <set>

#include "frontends/node_order.h"
#include "frontends/onnx/converters.h"
#include "frontends/onnx/flow_call.h"
#include "frontends/onnx/limits.h"
#include "frontends/onnx/nesting.h"
#include "frontends/unsupported_nodes.h"

namespace tilewright::onnx {
namespace {

using Names = std::vector<std::string>;

template <typename Named>
Names names_of(const std::vector<Named>& all) {
  return map_each(all, [](const Named& one) { return one.name; });
}

/// Those of `read` that neither `given` nor any of `nodes` defines, each once.
Names undefined_among(const Names& read, const Names& given, const std::vector<FileNode>& nodes) {
  std::unordered_set<std::string_view> seen(given.begin(), given.end());
  for (const FileNode& node : nodes) seen.insert(node.outputs.begin(), node.outputs.end());
  Names undefined;
  for (const std::string& name : read) {
    if (!name.empty() && seen.insert(name).second) undefined.push_back(name);
  }
  return undefined;
}

std::vector<const FileGraph*> subgraphs_of(const FileNode& node) {
  std::vector<const FileGraph*> graphs;
  for (const auto& [name, attribute] : node.attributes) {
    if (const auto* graph = std::get_if<Subgraph>(&attribute)) graphs.push_back(graph->get());
  }
  return graphs;
}

void check_depth(int depth) {
  if (depth <= kDeepestNesting) return;
  throw LimitError(fmt::format(
      "subgraphs and function calls are nested more than {} deep; inline some with onnx.inliner",
      kDeepestNesting));
}

}  // namespace

void Reach::leave_undecided(const FileNode& node) {
  for (const FileGraph* graph : subgraphs_of(node)) undecided.insert(graph);
}

struct Outline::Survey {
  const Reach& reach;
  std::vector<Node> found = {};
  std::unordered_set<const FileNode*> listed = {};
  std::set<std::pair<const FileGraph*, bool>> searched = {};
  std::string path = {};
};

Outline::Outline(const ModelFile& file, const Names& outputs) : file_(file) {
  add_graph(file.graph, outputs, Scoping::Closed, 0);
}

const Outline::Plan& Outline::add_graph(const FileGraph& graph, const Names& outputs,
                                        Scoping scoping, int depth) {
  check_depth(depth);
  Plan plan;
  std::vector<LinkedNode> linked;
  for (const FileNode& node : graph.nodes) {
    LinkedNode& links =
        linked.emplace_back(LinkedNode{{node.name, node.op}, node.inputs, node.outputs});
    for (const FileGraph* inner : subgraphs_of(node)) {
      within(node, depth, [&] {
        const Plan& added =
            add_graph(*inner, names_of(inner->outputs), Scoping::SeesOuterNames, depth + 1);
        append(links.inputs, added.outer_names);
      });
    }
  }
  Names given = names_of(graph.inputs);
  append(given, names_of(graph.initializers));
  if (scoping == Scoping::SeesOuterNames) {
    Names read = outputs;
    for (const LinkedNode& links : linked) append(read, links.inputs);
    plan.outer_names = undefined_among(read, given, graph.nodes);
    append(given, plan.outer_names);
  }
  for (const size_t position : needed_nodes(linked, given, outputs)) {
    plan.nodes.push_back(&graph.nodes[position]);
    plan.height = std::max(plan.height, height_of(graph.nodes[position], depth));
  }
  for (size_t i = 0; i < graph.initializers.size(); ++i) {
    plan.initializers.emplace(graph.initializers[i].name, i);
  }
  return plans_[&graph] = std::move(plan);
}

const Outline::Plan& Outline::add_function(const FileNode& call, int depth) {
  const FileGraph& body = file_.functions.at(call.op).body;
  if (plans_.contains(&body)) return plan(body);
  if (contains(open_functions_, call.op)) {
    refuse("the function {} calls itself, which ONNX forbids; write the repetition as a Loop",
           quote(call.op));
  }
  open_functions_.push_back(call.op);
  const Plan& added = add_graph(body, names_of(body.outputs), Scoping::Closed, depth);
  open_functions_.pop_back();
  return added;
}

int Outline::height_of(const FileNode& node, int depth) {
  int height = 0;
  for (const FileGraph* inner : subgraphs_of(node))
    height = std::max(height, plan(*inner).height + 1);
  within(node, depth, [&] {
    if (file_.functions.contains(node.op)) {
      height = std::max(height, add_function(node, depth + 1).height + 1);
    }
    check_depth(depth + height);  // A function may have been planned at a lesser depth.
  });
  return height;
}

std::vector<UnsupportedOperator> Outline::unsupported(const Reach& reach) const {
  return group_by_operator(unsupported_nodes(reach));
}

bool Outline::has_doubtful_nodes() const {
  return unsupported_nodes({}).size() != unsupported_nodes({.undecided = {&file_.graph}}).size();
}

std::vector<Node> Outline::unsupported_nodes(const Reach& reach) const {
  Survey survey{reach};
  search(file_.graph, reach.undecided.contains(&file_.graph), survey);
  return std::move(survey.found);
}

void Outline::search(const FileGraph& graph, bool is_undecided, Survey& survey) const {
  if (!survey.searched.emplace(&graph, is_undecided).second) return;
  const std::string path = survey.path;
  for (const FileNode* node : plan(graph).nodes) {
    const auto search_inside = [&](const FileGraph& inner, bool inner_is_undecided) {
      survey.path = path_inside(path, *node);
      search(inner, inner_is_undecided, survey);
    };
    if (const auto function = file_.functions.find(node->op); function != file_.functions.end()) {
      search_inside(function->second.body, is_undecided);
    } else if (!all_converters().contains(node->op) && !flow_converters().contains(node->op) &&
               survey.listed.insert(node).second) {
      survey.found.push_back({path + node->name, node->op});
    }
    for (const FileGraph* inner : subgraphs_of(*node)) {
      const bool may_run = is_undecided || survey.reach.undecided.contains(inner);
      if (may_run || survey.reach.entered.contains(inner)) search_inside(*inner, may_run);
    }
  }
}

}  // namespace tilewright::onnx
