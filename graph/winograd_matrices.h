// The matrices of Winograd's minimal filtering, by the Cook-Toom construction.
//
//   outputs = A (G taps * B inputs)      where * goes element by element
//
// so m outputs of a filter with r taps take m + r - 1 products instead of m r. With a stride,
// each phase of the inputs meets its own taps, and the phases' matrices stand side by side.
#pragma once

#include <vector>

#include "ir/expr.h"

namespace tilewright {

class WinogradMatrices {
 public:
  /// With more points, the transforms lose too many digits.
  static constexpr int kMostPoints = 8;

  WinogradMatrices(int outputs, int taps, int stride = 1);

  [[nodiscard]] int outputs() const { return static_cast<int>(a_.size()); }
  [[nodiscard]] int points() const { return static_cast<int>(b_.size()); }
  /// An element of G.
  [[nodiscard]] double weight(int64_t point, int64_t tap) const { return g_[point][tap]; }

  /// By how much the transforms magnify unrelated relative errors in the products, for inputs of
  /// magnitude 1 and taps of L2 norm 1.
  [[nodiscard]] double error_gain() const;

  /// B `inputs` and A `products`. The rows for a point and its negative share their partial sums.
  [[nodiscard]] std::vector<Expr> transform_inputs(const std::vector<Expr>& inputs) const;
  [[nodiscard]] std::vector<Expr> transform_products(const std::vector<Expr>& products) const;

 private:
  using Matrix = std::vector<std::vector<double>>;

  void add_phase(int phase, int taps);

  int stride_;
  /// The points, as a point and its negative or one alone.
  std::vector<std::vector<size_t>> pairs_;
  Matrix a_;
  Matrix g_;
  Matrix b_;
};

}  // namespace tilewright
