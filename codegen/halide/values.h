// Expressions and indices in Halide's terms.
//
// Halide's select evaluates both sides. So a read that only a guard keeps inside its tensor is
// clamped, and a run-time check counts only if the selects above it pick its side:
//
//   select(i >= 1, x[i - 1], 0)   =>   select(i - 1 >= 0, x(clamp(i - 1, 0, n - 1)), 0)
#pragma once

#include <Halide.h>

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "codegen/halide/floats.h"
#include "ir/expr.h"

namespace tilewright {

/// What the tensors and variables of a definition stand for.
struct HalideScope {
  /// Takes coordinates in Halide's order, innermost first.
  using Reader = std::function<Halide::Expr(const std::vector<Halide::Expr>&)>;

  std::unordered_map<Buffer, Reader> tensors;
  std::unordered_map<Var, Halide::Expr> vars;
};

/// Translates within one definition. It keeps a reference to `scope`.
class HalideValues {
 public:
  HalideValues(const HalideScope& scope, HalideFloats floats) : scope_(scope), floats_(floats) {}

  /// The value, along with its run-time checks.
  Halide::Expr value(const Expr& expr);
  /// An extent or a position in a tensor, as the 32-bit integer that Halide wants.
  Halide::Expr coordinate(const Index& index);

 private:
  struct Checked {
    Halide::Expr value;
    /// The number of the first check that fails, from 1, or 0. Undefined without checks.
    Halide::Expr failure = {};
  };

  Checked translate(const Expr& expr);
  Checked translate(const Load& read);
  Checked translate(const Require& check);
  Checked translate(const Operation& operation, DType type);
  Checked translate(const Index& index, const Halide::Type& type);
  Checked translate(const Atom& atom, const Halide::Type& type);
  Checked subscript(const Index& index, const Index& extent);

  const HalideScope& scope_;
  HalideFloats floats_;
  std::unordered_map<Expr, Checked> done_;
  std::vector<std::string> messages_;
};

}  // namespace tilewright
