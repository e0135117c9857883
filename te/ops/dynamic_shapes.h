// Operators whose result takes its shape from values that may arrive at run time. Each resolves
// at compile time what does not depend on data, and then is the operator of the same name.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "te/ops/operands.h"

namespace tilewright::ops {

/// Integer values as sizes called `name`_0, `name`_1 and so on. A negative one makes the call fail.
/// Without `estimated`, they are estimated to span a tensor of moderate size.
Shape sizes_from(const std::string& name, const std::vector<Expr>& values,
                 std::optional<int64_t> estimated = {});
/// The same for values of either sign that are typically 0, such as pads.
std::vector<Index> offsets_from(const std::string& name, const std::vector<Expr>& values);

/// One size may be -1, for what remains. If `zero_copies`, a 0 stands for the size that `x` has on
/// that axis.
Tensor dynamic_reshape(const Tensor& x, const std::vector<Expr>& shape, bool zero_copies = false);
Tensor dynamic_expand(const Tensor& x, const std::vector<Expr>& shape);

/// start, start + step, ... up to but excluding `limit`. The three have one type.
Tensor dynamic_range(const Expr& start, const Expr& limit, const Expr& step);

}  // namespace tilewright::ops
