// Floor division and modulo of indices. The two are simplified by the same decomposition, so a
// quotient and its remainder always stay recognisable as a pair.
#include <algorithm>
#include <numeric>

#include "ir/index.h"
#include "ir/prove.h"
#include "ir/support.h"

namespace tilewright {
namespace {

using atoms::Function;

/// dividend = quotient * divisor + rest, for any value of `rest`.
struct Parts {
  Index quotient;
  Index rest;
};

/// `term / divisor`, if the divisor's coefficient and every one of its factors cancel.
std::optional<Index> cancel(const Term& term, const Term& divisor) {
  if (floor_mod(term.coefficient, divisor.coefficient) != 0) return std::nullopt;
  const auto factors_of = [](const Atom& atom) {
    const auto* product = std::get_if<atoms::Product>(&atom->kind);
    return product != nullptr ? product->factors : std::vector{atom};
  };
  std::vector<Atom> left = factors_of(term.atom);
  for (const Atom& factor : factors_of(divisor.atom)) {
    const auto found =
        std::ranges::find_if(left, [&](const Atom& atom) { return compare(atom, factor) == 0; });
    if (found == left.end()) return std::nullopt;
    left.erase(found);
  }
  Index result = floor_div(term.coefficient, divisor.coefficient);
  for (const Atom& factor : left) result *= Index(factor);
  return result;
}

Parts take_multiples(const Index& a, int64_t divisor) {
  std::vector<Term> whole;
  std::vector<Term> rest;
  for (const Term& term : a.terms()) {
    if (term.coefficient % divisor == 0) {
      whole.push_back({term.coefficient / divisor, term.atom});
    } else {
      rest.push_back(term);
    }
  }
  return {Index::sum(std::move(whole), floor_div(a.offset(), divisor)),
          Index::sum(std::move(rest), floor_mod(a.offset(), divisor))};
}

/// Polynomial division by the divisor's last term. It is kept only if it leaves less behind.
Parts take_multiples(const Index& a, const Index& divisor) {
  Parts parts{0, a};
  for (const Term& term : a.terms()) {
    if (auto multiple = cancel(term, divisor.terms().back())) parts.quotient += *multiple;
  }
  parts.rest = a - parts.quotient * divisor;
  return parts.rest.terms().size() < a.terms().size() ? parts : Parts{0, a};
}

/// The quotient, if all values of `a` share one.
std::optional<int64_t> fixed_quotient(const Index& a, int64_t divisor) {
  const Interval range = floor_div(a.bounds(), Interval{divisor, divisor});
  return range.is_point() ? std::optional(range.low) : std::nullopt;
}

/// a = high * unit + low, with low in [0, unit) and `unit` a proper factor of the divisor.
struct Digits {
  Index high;
  Index low;
  int64_t unit;
};

std::optional<Digits> split_digits(const Index& a, int64_t divisor) {
  std::optional<Digits> best;
  int64_t common = divisor;
  const auto consider = [&](int64_t unit) {
    if (unit <= 1 || (best && best->unit >= unit)) return;
    const Parts parts = take_multiples(a, unit);
    if (const auto carry = fixed_quotient(parts.rest, unit)) {
      best = Digits{parts.quotient + *carry, parts.rest - Index(*carry) * unit, unit};
    }
  };
  for (const Term& term : a.terms()) {
    const int64_t unit = std::gcd(floor_mod(term.coefficient, divisor), divisor);
    consider(unit);
    common = std::gcd(common, unit);
  }
  consider(common);
  return best;
}

/// The atom of an index of the form `function(x, constant) + offset`.
const atoms::Binary* sole_division(const Index& a, Function function) {
  if (a.terms().size() != 1 || a.terms()[0].coefficient != 1) return nullptr;
  const auto* binary = std::get_if<atoms::Binary>(&a.terms()[0].atom->kind);
  const bool fits = binary != nullptr && binary->function == function && binary->b.is_constant();
  return fits ? binary : nullptr;
}

Index plain(Function function, const Index& a, const Index& b) {
  return Index(make_atom(atoms::Binary{function, a, b}));
}

Index divide_rest(const Index& rest, int64_t divisor) {
  if (const auto quotient = fixed_quotient(rest, divisor)) return *quotient;
  if (const auto digits = split_digits(rest, divisor)) {
    return floor_div(digits->high, divisor / digits->unit);
  }
  if (const auto* inner = sole_division(rest, Function::Quotient)) {
    return floor_div(inner->a + inner->b * rest.offset(), inner->b * divisor);
  }
  return plain(Function::Quotient, rest, divisor);
}

Index reduce_rest(const Index& rest, int64_t divisor) {
  if (const auto quotient = fixed_quotient(rest, divisor)) return rest - Index(*quotient) * divisor;
  if (const auto digits = split_digits(rest, divisor)) {
    return floor_mod(digits->high, divisor / digits->unit) * digits->unit + digits->low;
  }
  const auto* inner = sole_division(rest, Function::Remainder);
  if (inner != nullptr && inner->b.value() % divisor == 0) {
    return floor_mod(inner->a + rest.offset(), divisor);
  }
  return plain(Function::Remainder, rest, divisor);
}

bool is_digit_of(const Index& a, const Index& divisor) {
  return prove_non_negative(a) && prove_at_most(a + 1, divisor);
}

}  // namespace

Index floor_div(const Index& a, const Index& b) {
  if (b.is_constant()) {
    const int64_t divisor = b.value();
    if (a.is_constant() || divisor == 0) return floor_div(a.offset(), divisor);
    if (divisor < 0) return floor_div(-a, -b);
    if (divisor == 1) return a;
    const Parts parts = take_multiples(a, divisor);
    return parts.quotient + divide_rest(parts.rest, divisor);
  }
  if (!is_positive_divisor(b)) return plain(Function::Quotient, a, b);
  const Parts parts = take_multiples(a, b);
  if (parts.rest == 0 || is_digit_of(parts.rest, b)) return parts.quotient;
  return parts.quotient + plain(Function::Quotient, parts.rest, b);
}

Index floor_mod(const Index& a, const Index& b) {
  if (b.is_constant()) {
    const int64_t divisor = b.value();
    if (a.is_constant() || divisor == 0) return floor_mod(a.offset(), divisor);
    if (divisor < 0) return -floor_mod(-a, -b);
    return reduce_rest(take_multiples(a, divisor).rest, divisor);
  }
  if (!is_positive_divisor(b)) return plain(Function::Remainder, a, b);
  const Index rest = take_multiples(a, b).rest;
  return rest == 0 || is_digit_of(rest, b) ? rest : plain(Function::Remainder, rest, b);
}

Index ceil_div(const Index& a, const Index& b) { return floor_div(a + b - 1, b); }

}  // namespace tilewright
