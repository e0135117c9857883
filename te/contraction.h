// The one analysis of reductions that combine tensors: products, convolutions, tables of distances.
// It reads expressions, so it serves a user's operator as it does a built-in one.
//
//   y[b, i, j] = sum[k](f32(left[b, i, k]) * f32(right[b, k, j]))
//
// Here the operands are the two loads, i and j are their own axes, and b is a batch axis.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "te/stage.h"

namespace tilewright {

struct Contraction {
  /// An index of the form stride * position + dilation * tap, where the tap is a reduced axis.
  struct Window {
    Var position;
    Var tap;
    int64_t stride;
    int64_t dilation;
    /// The tensor that it slides over, and the axis of that tensor.
    Buffer tensor;
    size_t axis;
  };

  /// The type of the running total.
  DType accumulator = DType::F32;
  /// The two factors as they are written, if the stage is a sum of products.
  std::vector<Expr> factors = {};
  /// The two values that are combined, if the rest of the expression uses no axis. They have the
  /// input types: a factor of 8 or 16 bits stands here without its conversion.
  std::vector<Expr> operands = {};

  /// Set if the stage sums dot products of words.
  std::optional<Op> dot = {};
  /// Positions of the stage's axes: those that only the first operand uses, those that only the
  /// second does, and the others.
  std::array<std::vector<size_t>, 2> own_axes = {};
  std::vector<size_t> batch_axes = {};
  /// In the order of the stage's axes.
  std::vector<Window> windows = {};

  /// Whether an index moves both with an axis of the result and with a reduced one, in any form.
  bool slides = false;
  /// Whether elements of several tensors serve several results, so that a register tile pays.
  bool has_reuse = false;

  /// Whether the operands are multiplied and summed, so that padding them with zeros is harmless.
  [[nodiscard]] bool multiplies_operands() const {
    return !factors.empty() && factors[0] != factors[1];
  }
  /// Whether it sums products in f32 or f64, which the graph passes may rearrange.
  [[nodiscard]] bool sums_float_products() const {
    return !factors.empty() && is_float(accumulator) && !is_half(accumulator);
  }
  /// Whether each operand has an axis of its own, as in a product of matrices.
  [[nodiscard]] bool is_matrix_product() const {
    return !own_axes[0].empty() && !own_axes[1].empty();
  }
};

/// Finds nothing in a stage that is no reduction.
Contraction analyze_contraction(const Stage& stage);

inline bool is_contraction(const Stage& stage) { return analyze_contraction(stage).has_reuse; }

}  // namespace tilewright
