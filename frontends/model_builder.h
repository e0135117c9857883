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

#include "frontends/loose_axes.h"
#include "graph/graph_builder.h"

namespace tilewright {

class ModelBuilder : private GraphBuilder {
 public:
  /// Enough for the pads of a tensor of the highest rank, with room to spare.
  static constexpr int64_t kMostElements = 4 * kMaxRank;
  /// Elements and reduction steps that `value_of` may compute in all, for one model.
  static constexpr int64_t kMostFoldingSteps = 1 << 25;

  /// Stages that rolling back may leave behind in all, for one model.
  static constexpr size_t kMostAbandonedStages = 500'000;

  using GraphBuilder::add_check;
  using GraphBuilder::add_constant;
  using GraphBuilder::add_output;
  using GraphBuilder::add_variable;
  using GraphBuilder::block;
  using GraphBuilder::checkpoint;
  using GraphBuilder::Checkpoint;
  using GraphBuilder::hide_value;
  using GraphBuilder::last_block;

  /// An input that `constants` names becomes that constant.
  Tensor add_input(const std::string& name, DType type, Shape shape,
                   const std::map<std::string, Array>& constants);
  std::vector<Tensor> add_node(const Node& node, const std::vector<Tensor>& results);
  std::vector<Tensor> add_stages(const Node& node, const Program& added);

  /// As GraphBuilder's, but refuses a model that keeps the interpreter busy.
  std::optional<Array> value_of(const Tensor& tensor);
  /// A constant in place of a tensor that comes from symbolic sizes but no longer depends on them,
  /// such as the 3 out of [batch, 3]. Then arithmetic in floats folds too. Else `tensor` itself.
  Tensor settled(const Tensor& tensor);

  /// The number that a tensor is filled with, if that is its definition.
  [[nodiscard]] std::optional<Scalar> fill_of(const Tensor& tensor) const;

  /// Whether a tensor is of the type and size of those that are evaluated on symbols.
  static bool can_hold_sizes(const Buffer& tensor);
  /// The elements of an integer tensor, if constants and symbolic sizes decide them.
  std::optional<std::vector<Index>> indices_of(const Tensor& tensor);
  /// The same as i64 values, with a read for each element that data decides. Nothing for a tensor
  /// that is neither constant nor small.
  std::optional<std::vector<Expr>> values_of(const Tensor& tensor);

  /// A size that `node` works out from data, added to the model now. See `size_from`.
  Index decide(const Node& node, const std::string& name, const Expr& value, int64_t estimated);
  /// What `make` returns, or has returned for the same `identity` in this block.
  Index shared_size(const Expr& identity, const std::function<Index()>& make);
  /// A tensor of one boolean as a comparison of sizes. If data decides it, one of those is new.
  Expr condition_of(const Node& node, const Tensor& flag);
  /// The same without adding anything: nothing if data decides it.
  std::optional<Expr> known_condition(const Tensor& flag);
  /// " (it comes from the input 'x')" and the like, for a message. Empty if it depends on none.
  [[nodiscard]] std::string dependence_of(const Tensor& tensor) const;

  size_t begin_block(size_t region, size_t dominator);
  void roll_back(const Checkpoint& checkpoint);
  /// Changes whenever a tensor that was added before may have gone out of sight.
  [[nodiscard]] int64_t epoch() const { return epoch_; }

  /// A key for te/ops/random.h that no other use, iteration or call has. `seed` is the node's own.
  Tensor random_key(uint64_t seed = 0);

  /// Leaves out the stages that no output needs.
  Graph finish() &&;

  /// The iteration numbers of the loops whose bodies are being added.
  std::vector<Var> loop_counters;
  LooseAxes loose_axes;
  std::vector<std::string> warnings;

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
  std::unordered_map<Buffer, Scalar> fills_;
  std::unordered_map<Buffer, Unfolded> unfolded_;
  double folding_steps_ = 0;
  std::unordered_map<Expr, Index> shared_sizes_;
  size_t abandoned_stages_ = 0;
  int64_t epoch_ = 0;
  uint64_t random_keys_ = 0;
};

}  // namespace tilewright
