// What a Tensor's buffer carries. Only code that makes tensors needs to see inside.
#pragma once

#include "te/stage.h"

namespace tilewright {

struct Provenance {
  Definition definition;
  /// A reduction inside an expression that `compute` has not seen yet. Its reads are unchecked,
  /// because a select around it may still guard them.
  bool is_pending = false;
  std::vector<SizeCheck> checks = {};
};

/// A new tensor. Its definition is taken as it is; only its shape is checked.
Buffer define(std::string name, DType type, Shape shape, Provenance provenance);

}  // namespace tilewright
