// How a front end makes a Graph.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/graph.h"

namespace tilewright {

/// A front end calls the operator library on tensors that the builder gave it, and hands the
/// results back one operator at a time.
class GraphBuilder {
 public:
  Tensor add_input(const std::string& name, DType type, Shape shape);
  Tensor add_constant(const std::string& name, Array data);

  /// Adds the stages behind `results`, and returns handles for later operators to read. Run-time
  /// checks in those stages will name `node`. A node may be added in several parts, in a row.
  std::vector<Tensor> add_node(const Node& node, const std::vector<Tensor>& results);
  /// The same for stages that are collected already.
  std::vector<Tensor> add_stages(const Node& node, const Program& added);

  void add_output(const std::string& name, const Tensor& tensor);

  /// The elements of `tensor`, if constants alone decide them. It interprets, so it suits the
  /// small operands that hold shapes, axes and pads.
  std::optional<Array> value_of(const Tensor& tensor);
  /// Keeps `value_of` from telling what `tensor` decides. Operators must read a tensor whose
  /// gradient is wanted, and not take its elements for literals.
  void hide_value(const Tensor& tensor) { constant_stages_.erase(tensor.buffer()); }

  /// Makes the calls that get here fail unless their sizes pass `check`.
  void add_check(const Node& node, const SizeCheck& check);

  /// See te/control_flow.h. New stages go to the last block, and this begins another.
  size_t begin_block(size_t region, size_t dominator);
  [[nodiscard]] size_t last_block() const { return graph_.control.blocks.size() - 1; }
  [[nodiscard]] BasicBlock& block(size_t position) { return graph_.control.blocks[position]; }
  Tensor add_variable(const std::string& name, DType type, Shape shape);
  /// The first use makes the model one that draws random numbers.
  const RandomState& random_state();

  /// Rolling back takes away the blocks and checks that were added since. The stages stay, without
  /// readers, so that constants can be used again.
  struct Checkpoint {
    size_t block;
    size_t checks;
    size_t stages;
  };
  [[nodiscard]] Checkpoint checkpoint();
  void roll_back(const Checkpoint& checkpoint);

  /// The names of the inputs whose values or sizes `tensor` may depend on.
  [[nodiscard]] std::vector<std::string> inputs_behind(const Tensor& tensor) const;

  Graph finish() &&;

 private:
  void add_stage(Stage stage);
  std::vector<SizeCheck>& open_checks();

  Graph graph_ = {.control = {.blocks = {{.next = 1}}}};
  std::unordered_map<Buffer, size_t> constant_stages_;  // Those that constants alone decide.
  std::unordered_map<Buffer, Array> values_;
  /// By region: the conditions of its size checks.
  std::map<size_t, std::unordered_set<Expr>> checked_;
};

}  // namespace tilewright
