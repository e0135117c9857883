// A GraphBuilder that also knows the elements of small integer tensors, as symbolic indices.
//
// Exporters compute sizes with ordinary operators: Shape, Gather, Mul, Concat, then Reshape. Here
// each such stage is evaluated on symbols as it is added, so the Reshape gets [batch * 4, 64] and
// the chain is left without a reader. No operator needs a second definition for that.
#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/graph.h"

namespace tilewright {

class ModelBuilder : private GraphBuilder {
 public:
  /// Enough for the pads of a tensor of the highest rank, with room to spare.
  static constexpr int64_t kMostElements = 4 * kMaxRank;

  using GraphBuilder::add_constant;
  using GraphBuilder::add_input;
  using GraphBuilder::add_output;
  using GraphBuilder::hide_value;
  using GraphBuilder::value_of;

  std::vector<Tensor> add_node(const Node& node, const std::vector<Tensor>& results);
  std::vector<Tensor> add_stages(const Node& node, const Program& added);

  /// The elements of an integer tensor, if constants and symbolic sizes decide them.
  std::optional<std::vector<Index>> indices_of(const Tensor& tensor);
  /// The same as i64 values, with a read for each element that data decides. Nothing for a tensor
  /// that is neither constant nor small.
  std::optional<std::vector<Expr>> values_of(const Tensor& tensor);

  /// Leaves out the stages that no output needs.
  Graph finish() &&;

 private:
  using Elements = std::vector<Expr>;

  const Elements* elements_of(const Buffer& tensor);
  void evaluate_on_symbols(const Stage& stage);
  Expr element_at(const Expr& value, const Substitution& point);

  /// An i32 is held as i64, the one type whose arithmetic folds to indices.
  std::unordered_map<Buffer, Elements> elements_;
  std::unordered_set<Buffer> symbolic_;  // Those of `elements_` that depend on a symbol.
};

}  // namespace tilewright
