// From Python's objects to the values of tensor expressions. A wrong kind raises TypeError.
#pragma once

#include <optional>

#include "frontends/te/calls.h"
#include "python/bindings.h"

namespace tilewright::python {

/// An index that remembers its variable: as an expression, an axis of one step is just 0.
struct Axis : Expr {
  Axis(const Var& axis, const Index& start) : Expr(start + axis), var(axis), first(start) {}

  Var var;
  /// Where its range starts.
  Index first;
};

/// An expression, a number or a tensor.
std::optional<te::Value> find_value(nb::handle object);
te::Value as_value(nb::handle object);
/// A tensor of rank 0 stands for its element.
Expr as_expr(nb::handle object);
/// Also None, a string, or a list or tuple of scalars.
te::Argument as_argument(nb::handle object);

/// Reads the extent of a tensor or an axis.
Index as_extent(nb::handle object);
/// What `axis` returned.
Var as_axis(nb::handle object);
/// In NumPy's spelling or the kernel language's.
DType as_type(const std::string& name);

}  // namespace tilewright::python
