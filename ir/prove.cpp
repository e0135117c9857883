// A proof replaces one atom at a time by its worst case, newest axis first, until the numeric
// bounds settle the question. An axis's extent mentions only older variables, so this ends.
#include "ir/prove.h"

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "ir/error.h"
#include "ir/formula_size.h"
#include "ir/support.h"

namespace tilewright {
namespace {

using atoms::Function;

/// Whether numeric bounds already say all there is to say about this term.
bool is_plain(const Term& term) {
  const auto* var = std::get_if<atoms::Variable>(&term.atom->kind);
  return var != nullptr && (!var->extent || var->extent->is_constant());
}

bool is_product(const Term& term) {
  return std::holds_alternative<atoms::Product>(term.atom->kind);
}

/// An axis has a value only if its extent is positive, and then max(x, 0) is x.
Index when_positive(const Index& extent) {
  if (extent.terms().size() != 1 || extent != Index(extent.terms()[0].atom)) return extent;
  const auto* binary = std::get_if<atoms::Binary>(&extent.terms()[0].atom->kind);
  if (binary == nullptr || binary->function != Function::Max) return extent;
  if (binary->b == 0) return binary->a;
  return binary->a == 0 ? binary->b : extent;
}

/// The largest goes first. A minimum or maximum that splits the proof into cases goes before one
/// that offers a choice, so that each case can choose for itself, and an outer one before those
/// inside it.
auto urgency(const Term& term) {
  constexpr int64_t kLong = 32;
  const auto* binary = std::get_if<atoms::Binary>(&term.atom->kind);
  const bool is_extremum = binary != nullptr && binary->function >= Function::Min;
  const bool splits = is_extremum && (binary->function == Function::Min) == (term.coefficient > 0);
  return std::tuple(term.atom->newest_axis, term.atom->kind.index(), splits,
                    is_extremum ? formula_size(Index(term.atom), kLong) : 0);
}

class Prover {
 public:
  bool prove(const Index& goal, std::span<const Index> facts) {
    const Interval range = goal.bounds();
    if (range.low >= 0) return true;
    if (goal.is_constant() || (facts.empty() && range.high < 0)) return false;
    // Symbolic divisors multiply a goal out, and a step takes quadratic time in those products.
    const int64_t products = std::ranges::count_if(goal.terms(), is_product);
    effort_ -= 1 + (products * products / 32);
    if (effort_ < 0) return false;
    return use_a_fact(goal, facts) || eliminate_an_atom(goal, facts);
  }

 private:
  /// goal >= 0 follows from fact >= 0 and q * goal - p * fact > -q, with p and q chosen so that a
  /// shared atom cancels.
  bool use_a_fact(const Index& goal, std::span<const Index> facts) {
    for (size_t i = 0; i < facts.size(); ++i) {
      for (const Term& known : facts[i].terms()) {
        const auto all = goal.terms();
        const auto shared = std::ranges::find_if(all, [&](const Term& term) {
          return (term.coefficient > 0) == (known.coefficient > 0) &&
                 compare(term.atom, known.atom) == 0;
        });
        if (shared == all.end()) continue;
        const int64_t p = std::abs(shared->coefficient);
        const int64_t q = std::abs(known.coefficient);
        if (prove(goal * q - facts[i] * p + (q - 1), facts.subspan(i + 1))) return true;
        break;
      }
    }
    return false;
  }

  bool eliminate_an_atom(const Index& goal, std::span<const Index> facts) {
    const std::span<const Term> terms = goal.terms();
    if (std::ranges::all_of(terms, is_plain)) return false;
    const Term& term = *std::ranges::max_element(terms, {}, urgency);
    const Index rest = goal - Index(term.atom) * term.coefficient;
    const auto* product = std::get_if<atoms::Product>(&term.atom->kind);
    if (product == nullptr) return eliminate(term.atom, term.coefficient, 1, rest, facts);

    const auto newest = std::ranges::max_element(product->factors, {}, [](const Atom& factor) {
      return std::pair(factor->newest_axis, factor->kind.index());
    });
    Index others = 1;
    for (const Atom& factor : product->factors) {
      if (&factor != &*newest) others *= Index(factor);
    }
    return others.bounds().low >= 0 && eliminate(*newest, term.coefficient, others, rest, facts);
  }

  /// Proves coefficient * weight * atom + rest >= 0, where weight >= 0.
  bool eliminate(const Atom& atom, int64_t coefficient, const Index& weight, const Index& rest,
                 std::span<const Index> facts) {
    const bool wants_least = coefficient > 0;
    const auto holds_at = [&](const Index& value) {
      return prove(value * weight * coefficient + rest, facts);
    };
    const auto holds_below = [&](const std::optional<Index>& extent) {
      return extent && holds_at(wants_least ? Index(0) : *extent - 1);
    };
    return match(
        atom->kind,
        [&](const atoms::Variable& var) {
          return var.extent ? holds_below(when_positive(*var.extent)) : wants_least && holds_at(0);
        },
        [&](const atoms::Loaded& loaded) { return holds_below(loaded.extent); },
        [](const atoms::Product&) { return false; },
        [&](const atoms::Binary& binary) {
          const auto& [function, a, b] = binary;
          if (function >= Function::Min) {
            const bool needs_both =
                function == Function::Broadcast || (function == Function::Min) == wants_least;
            return needs_both ? holds_at(a) && holds_at(b) : holds_at(a) || holds_at(b);
          }
          if (!is_positive_divisor(b)) return false;
          if (function == Function::Remainder) {
            return holds_below(b) || (!wants_least && a.bounds().low >= 0 && holds_at(a));
          }
          // b * (a // b) lies in [a - b + 1, a], so compare after multiplying through by b.
          const Index scaled = wants_least ? a - b + 1 : a;
          return prove(scaled * weight * coefficient + rest * b + b - 1, facts) ||
                 (wants_least && prove(a, facts) && holds_at(0));
        });
  }

  int64_t effort_ = 200;  // Cases multiply at each min and max; give up rather than take long.
};

}  // namespace

bool prove_non_negative(const Index& goal, std::span<const Index> facts) {
  try {
    return Prover().prove(goal, facts);
  } catch (const OverflowError&) {
    return false;
  }
}

bool prove_at_most(const Index& a, const Index& b) {
  const int64_t most = a.bounds().high;
  if (most < Interval::kInfinity && most <= b.bounds().low) return true;
  try {
    return prove_non_negative(b - a);
  } catch (const OverflowError&) {
    return false;
  }
}

bool prove_in_range(const Index& index, const Index& extent, std::span<const Index> facts) {
  return prove_non_negative(index, facts) && prove_non_negative(extent - 1 - index, facts);
}

bool is_positive_divisor(const Index& divisor) {
  return divisor.bounds().low >= 1 || (!divisor.is_constant() && !divisor.has_axes());
}

}  // namespace tilewright
