// Recovers the nesting of branches and loops, which a graph gives only through its edges.
//
// Each result of a Switch lies in one arm of a branch, and that of an Enter in a loop. Other nodes
// lie wherever their inputs do, until a Merge ends the branch or an Exit the loop. A region is
// written as a path, such as "/L0/T1": the true arm of predicate 1, inside loop 0.
#pragma once

#include <string>
#include <unordered_map>

#include "frontends/tensorflow/graph_file.h"

namespace tilewright::tensorflow {

/// Whether the importer carries out this operator itself.
bool is_control_flow(const std::string& op);

/// The region of result `index` of `node`.
std::string region_of(const FileNode& node, size_t index);
/// Whether `inner` lies inside `outer`, and is not that itself.
bool lies_inside(const std::string& inner, const std::string& outer);

class RegionFinder {
 public:
  /// Takes each node after its producers. It must stay where it is.
  void visit(FileNode& node);

 private:
  [[nodiscard]] const FileNode* find(const std::string& name) const;
  /// The tensor that `name` is a copy of.
  [[nodiscard]] TensorName source_of(TensorName name) const;
  std::string number_of(const std::string& key);
  [[nodiscard]] std::string innermost_input(const FileNode& node) const;
  [[nodiscard]] std::string after_merge(const FileNode& merge) const;

  std::unordered_map<std::string, const FileNode*> nodes_;
  std::unordered_map<std::string, size_t> numbers_;
};

}  // namespace tilewright::tensorflow
