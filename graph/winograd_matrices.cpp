#include "graph/winograd_matrices.h"

#include <array>
#include <cmath>

#include "ir/error.h"

namespace tilewright {
namespace {

/// A transform takes the first few, and then infinity. A and B are exact in binary with these.
constexpr std::array<double, WinogradMatrices::kMostPoints - 1> kPoints = {0,  1,   -1,  2,
                                                                           -2, 0.5, -0.5};

using Terms = std::vector<std::pair<double, Expr>>;
using Groups = std::vector<std::vector<size_t>>;

/// The coefficients of the product of (x - root), lowest power first.
std::vector<double> polynomial(const std::vector<double>& roots, size_t size) {
  std::vector<double> coefficients(size);
  coefficients[0] = 1;
  for (const double root : roots) {
    for (size_t i = size; i-- > 0;) {
      coefficients[i] = (i > 0 ? coefficients[i - 1] : 0) - (root * coefficients[i]);
    }
  }
  return coefficients;
}

/// In one operation for each term but the first.
Expr add_up(Terms terms) {
  const auto plain = std::ranges::find(terms, 1.0, &Terms::value_type::first);
  if (plain != terms.end()) std::rotate(terms.begin(), plain, plain + 1);
  Expr total = terms.front().second * terms.front().first;
  for (const auto& [factor, value] : std::span(terms).subspan(1)) {
    if (std::abs(factor) != 1) {
      total = fma(value, factor, total);
    } else {
      total = factor > 0 ? total + value : total - value;
    }
  }
  return total;
}

/// Each group is summed apart, with its first factor taken out, so that rows which differ only in
/// those factors have their groups in common.
std::vector<Expr> multiply(const std::vector<std::vector<double>>& matrix,
                           const std::vector<Expr>& values, const Groups& groups) {
  return map_each(matrix, [&](const std::vector<double>& row) {
    Terms sums;
    for (const std::vector<size_t>& group : groups) {
      Terms terms;
      double common = 0;
      for (const size_t i : group) {
        if (common == 0) common = row[i];
        if (row[i] != 0) terms.emplace_back(row[i] / common, values[i]);
      }
      if (!terms.empty()) sums.emplace_back(common, add_up(terms));
    }
    return add_up(sums);
  });
}

}  // namespace

WinogradMatrices::WinogradMatrices(int outputs, int taps) {
  const int points = outputs + taps - 1;
  ensure(outputs >= 2 && taps >= 2 && points <= kMostPoints,
         "a Winograd transform of a usable size");
  const std::vector<double> finite(kPoints.begin(), kPoints.begin() + points - 1);
  a_.assign(outputs, std::vector<double>(points));
  g_.assign(points, std::vector<double>(taps));
  for (int i = 0; i + 1 < points; ++i) {
    std::vector<double> others = finite;
    others.erase(others.begin() + i);
    double scale = 1;
    for (const double other : others) scale *= finite[i] - other;
    for (int output = 0; output < outputs; ++output) a_[output][i] = std::pow(finite[i], output);
    for (int tap = 0; tap < taps; ++tap) g_[i][tap] = std::pow(finite[i], tap) / scale;
    b_.push_back(polynomial(others, points));
  }
  a_.back().back() = g_.back().back() = 1;
  b_.push_back(polynomial(finite, points));
}

std::vector<Expr> WinogradMatrices::transform_inputs(const std::vector<Expr>& inputs) const {
  Groups by_parity(2);
  for (size_t i = inputs.size(); i-- > 0;) by_parity[i % 2].push_back(i);
  return multiply(b_, inputs, by_parity);
}

std::vector<Expr> WinogradMatrices::transform_products(const std::vector<Expr>& products) const {
  Groups pairs((products.size() / 2) + 1);
  for (size_t i = 0; i < products.size(); ++i) pairs[(i + 1) / 2].push_back(i);
  return multiply(a_, products, pairs);
}

}  // namespace tilewright
