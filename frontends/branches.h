// A choice between two parts of a model that each call makes anew.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "frontends/model_builder.h"

namespace tilewright {

struct Arm {
  /// "'then_branch'", for messages.
  std::string name;
  /// Adds its nodes to the builder, and returns its results. It may be called twice.
  std::function<std::vector<Tensor>()> add;
};

struct Branch {
  Node node;
  /// It compares sizes; see ModelBuilder::condition_of.
  Expr condition;
  Arm if_true;
  Arm if_false;
  /// Whether the model means one of the arms to be invalid, so that this is worth no warning.
  bool is_speculative = false;
};

/// The arms' results differ in number or rank, so that no tensors can stand for both.
struct ArmsDiffer : std::exception {};

/// Returns the results of whichever arm runs. A size in which the arms differ is decided by the
/// call. An arm that is refused, as one may be that was not meant for these shapes, makes the calls
/// fail that take it.
std::vector<Tensor> add_branch(ModelBuilder& builder, const Branch& branch);

}  // namespace tilewright
