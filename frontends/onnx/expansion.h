// The account of how much larger than its file a model becomes while it is imported.
#pragma once

#include <functional>
#include <unordered_set>

#include "frontends/onnx/file_node.h"

namespace tilewright::onnx {

/// What the file spells out is free the first time, so a large plain model never meets the limit.
class Expansion {
 public:
  /// Returns whether `node` has been imported before.
  bool note_visit(const FileNode& node) { return !visited_.insert(&node).second; }

  /// These throw a LimitError once the total passes `kMostExpansion`.
  void add_operations(double count);
  void add_bytes(double count);

  /// Runs `work`, which the model can do without, and gives it up at any refusal. All rehearsals
  /// share a second account, so that they cannot use up the model's own.
  void rehearse(const std::function<void()>& work);

 private:
  std::unordered_set<const FileNode*> visited_;
  double operations_ = 0;
  double rehearsed_ = 0;
  bool is_rehearsing_ = false;
};

/// About the memory that each takes when it is decoded.
double footprint(const std::string& text);
double footprint(const StoredTensor& tensor);
double footprint(const Attribute& attribute);
double footprint(const FileNode& node);

}  // namespace tilewright::onnx
