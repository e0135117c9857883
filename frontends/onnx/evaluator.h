// Goes through a model's nodes and adds them to one flat graph. Functions are inlined on the way,
// and so are the branches and loops that are known at compile time.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "frontends/model_builder.h"
#include "frontends/onnx/expansion.h"
#include "frontends/onnx/flow_branches.h"
#include "frontends/onnx/half_precision.h"
#include "frontends/onnx/outline.h"
#include "frontends/onnx/sub_byte_tensors.h"
#include "frontends/onnx/value.h"

namespace tilewright::onnx {

class Evaluator {
 public:
  /// Frees the file's weights as it decodes them. `reach` is kept up to date, also if it fails.
  Evaluator(ModelFile& file, const Outline& outline, const ImportOptions& options, Reach& reach);

  /// Nothing if an output comes from an unsupported node.
  std::optional<Model> evaluate(const std::vector<std::string>& outputs) &&;

 private:
  /// A function's attributes in one call, by name. Those that are not given are missing.
  using Bindings = std::unordered_map<std::string, const Attribute*>;

  /// One run through one graph.
  struct Scope {
    const FileGraph& graph;
    /// The graph around a subgraph. Null for the main graph and a function's body.
    const Scope* outer = nullptr;
    int64_t opset = 0;
    /// Null outside of functions.
    const Bindings* bindings = nullptr;
    std::string path = {};
    int depth = 0;
    std::unordered_map<std::string_view, Value> values = {};
  };

  void add_inputs(Scope& scope);
  /// Runs the nodes from `first` on, and returns the values of `outputs`.
  Values run_nodes(Scope& scope, size_t first, const std::vector<std::string>& outputs);
  Values run_on_both_sides(const Scope& scope, size_t position, const Diverges& fork,
                           const std::vector<std::string>& outputs);
  Values operands_of(const Scope& scope, const FileNode& node);
  Values run_inner(Scope scope, Values inputs);
  Value look_up(const Scope& scope, const std::string& name);
  Tensor weight(const FileGraph& graph, size_t position);
  void define_outputs(Scope& scope, const FileNode& node, const Values& results);

  Values apply(const Scope& scope, const FileNode& node, Values operands);
  static const Attribute* resolve(const Scope& scope, const Attribute& attribute);
  FileNode with_attributes_resolved(const Scope& scope, const FileNode& node);
  Values call_function(const Scope& scope, const FileNode& node, Values operands);
  Values convert_flow(const Scope& scope, const FileNode& node, Values operands,
                      std::optional<bool> condition = {});
  Values convert(const Scope& scope, const FileNode& node, const Values& operands, bool is_repeat);
  std::vector<Tensor> add(const Scope& scope, const FileNode& node,
                          const std::vector<Tensor>& tensors, bool is_expansion,
                          std::optional<DType> factor_type = {});

  ModelFile& file_;
  const Outline& outline_;
  const ImportOptions& options_;
  Reach& reach_;
  ModelBuilder builder_;
  Expansion expansion_;
  HalfPrecision halves_;
  SubByteTensors sub_bytes_;
  std::unordered_map<const StoredTensor*, Tensor> weights_;
  /// The branches that `run_on_both_sides` is inside of.
  int open_forks_ = 0;
  /// The results of Constant nodes, which a loop or a second call can use again.
  std::unordered_map<const FileNode*, Values> constants_;
};

}  // namespace tilewright::onnx
