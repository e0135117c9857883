// A whole model: one program whose stages remember which of the user's operators they came from.
//
// The passes in this folder decide from the stages' expressions, never from an operator's name, so
// an operator written by a user is folded, blocked and fused like a built-in one.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "te/control_flow.h"
#include "te/stage.h"
#include "te/tensor.h"

namespace tilewright {

/// One operator of the model, in the user's words.
struct Node {
  std::string name;
  std::string op;
  /// "blur.te:3", for a model that is text.
  std::string place = {};
  /// The narrow type that the model allows for the factors of its products, which it computes in
  /// f32. See graph/narrow/narrow_factors.h.
  std::optional<DType> factor_type = {};

  /// "node 'stem' (Conv)", after the place if there is one.
  [[nodiscard]] std::string describe() const;
  bool operator==(const Node&) const = default;
};

/// An input or output of the model under the model's own name.
struct Port {
  std::string name;
  Buffer tensor;
};

/// What a pass leaves behind when it computes a stage by a method that is accurate only for most
/// data. Both lists read the graph's tensors, but are not part of its program.
struct Approximation {
  /// The stage's own definition, last, after the constants that it needs.
  std::vector<Stage> exact;
  /// Ends with a tensor of u8 that broadcasts to the stage. It is 1 where the method may be off.
  std::vector<Stage> test;
  /// While the stage has no more elements than this, its own definition is the faster one.
  int64_t most_exact_elements = 0;
};

struct Graph {
  /// `program.outputs` holds the tensors of `outputs`, in the same order.
  Program program;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Node> nodes;
  /// For each computed stage, the positions in `nodes` of the operators that it implements.
  std::unordered_map<Buffer, std::vector<size_t>> origins;
  std::vector<Approximation> approximations = {};
  /// A pass that adds or drops stages sees one block at a time; see graph/block_graphs.h.
  ControlFlow control = {};
};

/// Puts other tensors in the place of some, wherever the graph mentions them.
void replace_tensors(Graph& graph, const std::unordered_map<Buffer, Buffer>& replacements);

/// Puts in each stage's place what `rule` returns for it, unless that is nothing. The new stages
/// implement the old one's operators. Returns whether any was replaced.
bool replace_stages(Graph& graph, const std::function<std::vector<Stage>(const Stage&)>& rule);

}  // namespace tilewright
