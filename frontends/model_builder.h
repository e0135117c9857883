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
  /// Elements and reduction steps that `value_of` may compute in all, for one model.
  static constexpr int64_t kMostFoldingSteps = 1 << 25;

  using GraphBuilder::add_constant;
  using GraphBuilder::add_input;
  using GraphBuilder::add_output;
  using GraphBuilder::hide_value;

  std::vector<Tensor> add_node(const Node& node, const std::vector<Tensor>& results);
  std::vector<Tensor> add_stages(const Node& node, const Program& added);

  /// As GraphBuilder's, but refuses a model that keeps the interpreter busy.
  std::optional<Array> value_of(const Tensor& tensor);
  /// A constant in place of a tensor that comes from symbolic sizes but no longer depends on them,
  /// such as the 3 out of [batch, 3]. Then arithmetic in floats folds too. Else `tensor` itself.
  Tensor settled(const Tensor& tensor);

  /// The elements of an integer tensor, if constants and symbolic sizes decide them.
  std::optional<std::vector<Index>> indices_of(const Tensor& tensor);
  /// The same as i64 values, with a read for each element that data decides. Nothing for a tensor
  /// that is neither constant nor small.
  std::optional<std::vector<Expr>> values_of(const Tensor& tensor);

  /// Leaves out the stages that no output needs.
  Graph finish() &&;

 private:
  using Elements = std::vector<Expr>;

  struct Unfolded {
    double steps = 0;
    std::vector<Buffer> operands;
  };

  void count_folding(const Buffer& tensor);
  const Elements* elements_of(const Buffer& tensor);
  void evaluate_on_symbols(const Stage& stage);
  Expr element_at(const Expr& value, const Substitution& point);

  /// An i32 is held as i64, the one type whose arithmetic folds to indices.
  std::unordered_map<Buffer, Elements> elements_;
  std::unordered_set<Buffer> symbolic_;  // Those of `elements_` that depend on a symbol.
  std::unordered_map<Buffer, Unfolded> unfolded_;
  double folding_steps_ = 0;
};

}  // namespace tilewright
