#include "ir/extremes.h"

#include <algorithm>

#include "ir/prove.h"
#include "ir/rewrite.h"

namespace tilewright {
namespace {

using atoms::Function;

class ExtremeFinder {
 public:
  using Result = std::optional<Index>;

  explicit ExtremeFinder(const std::vector<Var>& running) : running_(running) {}

  [[nodiscard]] Result of(const Index& index, bool is_high) const {
    Index total = index.offset();
    for (const auto& [coefficient, atom] : index.terms()) {
      const Result part = of(atom, is_high == (coefficient > 0));
      if (!part) return std::nullopt;
      total += *part * coefficient;
    }
    return total;
  }

 private:
  [[nodiscard]] bool moves(const Index& index) const {
    return std::ranges::any_of(running_, [&](const Var& var) { return uses(index, var); });
  }

  [[nodiscard]] Result of(const Atom& atom, bool is_high) const {
    if (!moves(Index(atom))) return Index(atom);
    return match(
        atom->kind, [&](const atoms::Variable& var) { return below(var.extent, is_high); },
        [&](const atoms::Loaded& loaded) { return below(loaded.extent, is_high); },
        [&](const atoms::Product& product) { return of_product(product, is_high); },
        [&](const atoms::Binary& binary) { return of_binary(binary, is_high); });
  }

  [[nodiscard]] Result below(const std::optional<Index>& extent, bool is_high) const {
    if (!extent) return std::nullopt;
    return is_high ? of(*extent - 1, true) : Index(0);
  }

  [[nodiscard]] Result of_product(const atoms::Product& product, bool is_high) const {
    Index total = 1;
    for (const Atom& factor : product.factors) {
      const Result part = factor->bounds.low >= 0 ? of(factor, is_high) : std::nullopt;
      if (!part) return std::nullopt;
      total *= max(*part, 0);
    }
    return total;
  }

  [[nodiscard]] Result of_binary(const atoms::Binary& binary, bool is_high) const {
    const auto& [function, first, second] = binary;
    const Result a = of(first, is_high);
    if (function == Function::Min || function == Function::Max) {
      const Result b = of(second, is_high);
      if (!is_high && function == Function::Max && first == -second) return 0;  // A magnitude.
      if (a && b) return apply_function(function, *a, *b);
      const bool either_bounds_it = is_high == (function == Function::Min);
      if (!either_bounds_it) return std::nullopt;
      return a ? a : b;
    }
    if (function == Function::Broadcast || moves(second) || !is_positive_divisor(second))
      return std::nullopt;
    if (function == Function::Remainder) return below(second, is_high);
    return a ? Result(floor_div(*a, second)) : std::nullopt;
  }

  const std::vector<Var>& running_;
};

}  // namespace

std::optional<Index> highest(const Index& index, const std::vector<Var>& running) {
  return ExtremeFinder(running).of(index, true);
}

}  // namespace tilewright
