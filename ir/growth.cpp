#include "ir/growth.h"

#include <algorithm>
#include <cmath>

#include "ir/error.h"
#include "ir/rewrite.h"
#include "ir/support.h"

namespace tilewright {
namespace {

/// What a size is multiplied by, to lie far above its estimate.
constexpr int64_t kFarAbove = int64_t{1} << 16;

double binary_at(const atoms::Binary& binary, const SizeValues& sizes) {
  const double a = value_at(binary.a, sizes);
  const double b = value_at(binary.b, sizes);
  switch (binary.function) {
    case atoms::Function::Quotient: return b == 0 ? 0 : std::floor(a / b);
    case atoms::Function::Remainder: return b == 0 ? 0 : a - (b * std::floor(a / b));
    case atoms::Function::Min: return std::min(a, b);
    case atoms::Function::Max:
    case atoms::Function::Broadcast: return std::max(a, b);
  }
  internal_error("an unknown function of indices");
}

double atom_at(const Atom& atom, const SizeValues& sizes) {
  if (const auto* binary = std::get_if<atoms::Binary>(&atom->kind))
    return binary_at(*binary, sizes);
  if (const auto* product = std::get_if<atoms::Product>(&atom->kind)) {
    double total = 1;
    for (const Atom& factor : product->factors) total *= atom_at(factor, sizes);
    return total;
  }
  const std::optional<Var> var = Var::from(atom);
  return static_cast<double>(var && sizes.contains(*var) ? sizes.at(*var) : estimate(Index(atom)));
}

}  // namespace

double value_at(const Index& index, const SizeValues& sizes) {
  auto total = static_cast<double>(index.offset());
  for (const auto& [coefficient, atom] : index.terms())
    total += static_cast<double>(coefficient) * atom_at(atom, sizes);
  return total;
}

double count_at(const Shape& extents, const SizeValues& sizes) {
  double count = 1;
  for (const Index& extent : extents) count *= std::max(value_at(extent, sizes), 1.0);
  return count;
}

std::vector<SizeValues> extreme_sizes(const std::vector<Var>& sizes) {
  std::vector<SizeValues> cases(1);
  SizeValues all;
  for (const Var& size : sizes) {
    const int64_t large = std::clamp<int64_t>(estimate(size), 1, kFarAbove) * kFarAbove;
    cases.push_back({{size, large}});
    all.emplace(size, large);
  }
  if (sizes.size() > 1) cases.push_back(std::move(all));
  return cases;
}

double worst_ratio(const Shape& extents, const Shape& base) {
  double worst = 0;
  for (const SizeValues& sizes : extreme_sizes(sizes_in(extents)))
    worst = std::max(worst, count_at(extents, sizes) / count_at(base, sizes));
  return worst;
}

std::vector<Var> sizes_in(const Shape& extents) {
  std::vector<Var> found;
  for (const Index& extent : extents) {
    for (const Var& var : vars_in(extent)) {
      if (var.is_size()) add_once(found, var);
    }
  }
  return found;
}

}  // namespace tilewright
