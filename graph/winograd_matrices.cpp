#include "graph/winograd_matrices.h"

#include <array>
#include <cmath>
#include <numeric>

#include "ir/error.h"

namespace tilewright {
namespace {

/// All but the last, which is infinity: zero, then pairs. A and B are exact in binary with these.
std::vector<double> finite_points(int points) {
  // They give half the error of the usual 1 and 2.
  if (points == 6) return {0, 0.75, -0.75, 1.5, -1.5};
  constexpr std::array<double, WinogradMatrices::kMostPoints - 1> kUsual = {0,  1,   -1,  2,
                                                                            -2, 0.5, -0.5};
  return {kUsual.begin(), kUsual.begin() + points - 1};
}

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

/// The sum takes one operation for each term but the first.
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

WinogradMatrices::WinogradMatrices(int outputs, int taps, int stride)
    : stride_(stride), a_(outputs) {
  ensure(outputs >= 2 && taps > stride && (stride * (outputs - 1)) + taps <= kMostPoints,
         "a Winograd transform of a usable size");
  for (int phase = 0; phase < stride; ++phase) add_phase(phase, taps);
}

void WinogradMatrices::add_phase(int phase, int taps) {
  const int own_taps = (taps - phase + stride_ - 1) / stride_;
  const int count = outputs() + own_taps - 1;
  const std::vector<double> finite = finite_points(count);
  const auto spread = [&](const std::vector<double>& own, int size) {
    std::vector<double> row(size);
    for (size_t i = 0; i < own.size(); ++i) row[phase + (i * stride_)] = own[i];
    return row;
  };
  for (int i = 0; i < count; ++i) {
    std::vector<double> a(outputs());
    std::vector<double> g(own_taps);
    std::vector<double> b(count);
    if (own_taps == 1) {  // There is nothing to save.
      a[i] = g[0] = b[i] = 1;
    } else if (i + 1 == count) {
      a.back() = g.back() = 1;
      b = polynomial(finite, count);
    } else {
      std::vector<double> others = finite;
      others.erase(others.begin() + i);
      double scale = 1;
      for (const double other : others) scale *= finite[i] - other;
      for (int output = 0; output < outputs(); ++output) a[output] = std::pow(finite[i], output);
      for (int tap = 0; tap < own_taps; ++tap) g[tap] = std::pow(finite[i], tap) / scale;
      b = polynomial(others, count);
    }
    if (i == 0 || i % 2 == 1) pairs_.emplace_back();
    pairs_.back().push_back(b_.size());
    for (int output = 0; output < outputs(); ++output) a_[output].push_back(a[output]);
    g_.push_back(spread(g, taps));
    b_.push_back(spread(b, (stride_ * (outputs() - 1)) + taps));
  }
}

double WinogradMatrices::error_gain() const {
  const auto squares = [](const std::vector<double>& row) {
    return std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
  };
  double variance = 0;
  for (const std::vector<double>& row : a_) {
    double total = 0;
    for (size_t i = 0; i < row.size(); ++i)
      total += row[i] * row[i] * squares(g_[i]) * squares(b_[i]);
    variance = std::max(variance, total);
  }
  return std::sqrt(variance);
}

std::vector<Expr> WinogradMatrices::transform_inputs(const std::vector<Expr>& inputs) const {
  Groups by_parity(2);
  for (size_t i = inputs.size(); i-- > 0;) by_parity[i / stride_ % 2].push_back(i);
  return multiply(b_, inputs, by_parity);
}

std::vector<Expr> WinogradMatrices::transform_products(const std::vector<Expr>& products) const {
  return multiply(a_, products, pairs_);
}

}  // namespace tilewright
