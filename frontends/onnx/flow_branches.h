// Branches whose results may be sequences and optionals too.
#pragma once

#include <functional>

#include "frontends/branches.h"
#include "frontends/onnx/value.h"

namespace tilewright::onnx {

/// The branches of an If give values that nothing can stand for at once, such as tensors of two
/// ranks. The nodes after it must be imported once for each.
struct Diverges : std::exception {
  Diverges(Tensor given, Expr as_sizes) : flag(std::move(given)), condition(std::move(as_sizes)) {}

  Tensor flag;
  Expr condition;
};

/// As `add_branch`. `add_arm` stands in for the functions of the two arms, and is told which.
Values add_branch_of_values(ModelBuilder& builder, Branch branch,
                            const std::function<Values(bool is_true)>& add_arm);

}  // namespace tilewright::onnx
