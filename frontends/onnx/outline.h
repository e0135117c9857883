// The structure of a model, known before any node is imported: which nodes of each graph are
// needed and in what order, and which of them are not supported.
#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "frontends/onnx/model_file.h"

namespace tilewright::onnx {

/// What an import has learnt about subgraphs. One in neither set is never run.
struct Reach {
  std::unordered_set<const FileGraph*> entered;
  /// Whether these run could not be decided, so all that is inside of them may.
  std::unordered_set<const FileGraph*> undecided;

  /// For a message: the branches that calls choose, and the inputs that their conditions come from.
  std::vector<std::string> open_branches = {};

  void leave_undecided(const FileNode& node);
};

class Outline {
 public:
  struct Plan {
    /// Those that the outputs need, each after its producers.
    std::vector<const FileNode*> nodes;
    /// Positions among the graph's initializers, by name.
    std::unordered_map<std::string, size_t> initializers;
    /// The names that a subgraph reads from the graphs around it.
    std::vector<std::string> outer_names;
    /// How many levels of subgraphs and calls lie below.
    int height = 0;
  };

  /// Refuses cycles, names that are defined twice or never, recursion and deep nesting.
  Outline(const ModelFile& file, const std::vector<std::string>& outputs);

  [[nodiscard]] const Plan& plan(const FileGraph& graph) const { return plans_.at(&graph); }

  /// A node in a function or subgraph is listed once, under the first way to it: "block/gate".
  [[nodiscard]] std::vector<UnsupportedOperator> unsupported(const Reach& reach) const;
  /// Whether `reach` makes a difference to that list.
  [[nodiscard]] bool has_doubtful_nodes() const;

 private:
  enum class Scoping : uint8_t { Closed, SeesOuterNames };
  struct Survey;

  const Plan& add_graph(const FileGraph& graph, const std::vector<std::string>& outputs,
                        Scoping scoping, int depth);
  const Plan& add_function(const FileNode& call, int depth);
  int height_of(const FileNode& node, int depth);
  void search(const FileGraph& graph, bool is_undecided, Survey& survey) const;
  [[nodiscard]] std::vector<Node> unsupported_nodes(const Reach& reach) const;

  const ModelFile& file_;
  std::unordered_map<const FileGraph*, Plan> plans_;
  std::vector<std::string> open_functions_;
};

}  // namespace tilewright::onnx
