// NumPy's broadcasting, and the mapping of a scalar function over tensors.
//
// Where two different symbolic sizes meet, either may turn out to be 1, and the result has their
// `broadcast_size`. It keeps one of the two wherever that is provably the same, as with n and
// min(n, 512), so that it still matches the other sizes of the model.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "te/ops/operands.h"

namespace tilewright::ops {

Shape broadcast_shapes(const Shape& a, const Shape& b);
/// Whether each size of `shape` is 1, or that of `result`, which has at least as many axes.
Expr broadcasts_to(const Shape& shape, const Shape& result);

/// `tensor`, known to broadcast to `shape`, as `conform` knows it.
Tensor conform_broadcast(const Tensor& tensor, const Shape& shape, std::string_view role);
/// The place in a tensor of `shape` that is broadcast to `at`.
Point broadcast_source(const Shape& shape, const Point& at);
/// The element of a conforming tensor that is broadcast to `at`.
Expr read_broadcast(const Tensor& tensor, const Point& at);

using UnaryFunction = std::function<Expr(const Expr&)>;
using BinaryFunction = std::function<Expr(const Expr&, const Expr&)>;
using NaryFunction = std::function<Expr(const std::vector<Expr>&)>;

Tensor map_elements(std::string name, const Tensor& x, const UnaryFunction& function);
/// Applies a function of floats, which gets its argument in the working type.
Tensor map_floats(std::string name, const Tensor& x, const UnaryFunction& function);
/// The two must hold the same type.
Tensor zip_elements(std::string name, const Tensor& a, const Tensor& b,
                    const BinaryFunction& function);
Tensor zip_elements(std::string name, const std::vector<Tensor>& operands,
                    const NaryFunction& function);

}  // namespace tilewright::ops
