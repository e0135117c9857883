// Sums and products of indices. Division is in index_division.cpp.
#include "ir/index.h"

#include <algorithm>
#include <tuple>

#include "ir/error.h"
#include "ir/prove.h"
#include "ir/support.h"

namespace tilewright {
namespace {

using atoms::Function;

void sort_and_merge(std::vector<Term>& terms) {
  std::ranges::sort(terms,
                    [](const Term& a, const Term& b) { return compare(a.atom, b.atom) < 0; });
  size_t kept = 0;
  for (size_t i = 0; i < terms.size(); ++i) {
    if (kept > 0 && compare(terms[kept - 1].atom, terms[i].atom) == 0) {
      terms[kept - 1].coefficient = checked_add(terms[kept - 1].coefficient, terms[i].coefficient);
    } else {
      std::swap(terms[kept++], terms[i]);
    }
  }
  terms.resize(kept);
  std::erase_if(terms, [](const Term& term) { return term.coefficient == 0; });
}

std::vector<Atom> factors_of(const Atom& atom) {
  const auto* product = std::get_if<atoms::Product>(&atom->kind);
  return product != nullptr ? product->factors : std::vector{atom};
}

Atom multiply_atoms(const Atom& a, const Atom& b) {
  std::vector<Atom> factors = factors_of(a);
  append(factors, factors_of(b));
  std::ranges::sort(factors, [](const Atom& x, const Atom& y) { return compare(x, y) < 0; });
  return make_atom(atoms::Product{std::move(factors)});
}

/// The terms of a * b, neither sorted nor merged.
std::vector<Term> multiply_out(const Index& a, const Index& b) {
  std::vector<Term> terms;
  for (const Term& x : a.terms()) {
    if (b.offset() != 0) terms.push_back({checked_mul(x.coefficient, b.offset()), x.atom});
    for (const Term& y : b.terms()) {
      terms.push_back({checked_mul(x.coefficient, y.coefficient), multiply_atoms(x.atom, y.atom)});
    }
  }
  for (const Term& y : b.terms()) {
    if (a.offset() != 0) terms.push_back({checked_mul(a.offset(), y.coefficient), y.atom});
  }
  return terms;
}

bool has_term(const Index& sum, const Term& wanted) {
  return std::ranges::any_of(sum.terms(), [&](const Term& term) {
    return term.coefficient == wanted.coefficient && compare(term.atom, wanted.atom) == 0;
  });
}

bool is_division(const Term& term) {
  const auto* binary = std::get_if<atoms::Binary>(&term.atom->kind);
  return binary != nullptr && binary->function <= Function::Remainder;
}

/// The x // d that goes with x % d. A symbolic division was simplified when its remainder was
/// built. Doing so again would start a proof inside each sum that a proof makes, without end.
Index quotient_beside(const atoms::Binary& remainder) {
  if (remainder.b.is_constant()) return floor_div(remainder.a, remainder.b);
  return Index(make_atom(atoms::Binary{Function::Quotient, remainder.a, remainder.b}));
}

/// If `sum` holds both k * (x % d) and k * d * (x // d), returns it with k * x in their place.
/// This is what makes a fused loop, or a blocked index, linear again in memory.
std::optional<Index> rejoin_division(const Index& sum, const Index& k, const Atom& remainder) {
  const auto* binary = std::get_if<atoms::Binary>(&remainder->kind);
  if (binary == nullptr || binary->function != Function::Remainder) return std::nullopt;
  if (!is_positive_divisor(binary->b)) return std::nullopt;
  // Products with k stay loose terms. As indices they would be searched for pairs in their turn,
  // which takes exponential time where k holds remainders too.
  const Index multiple = binary->b * quotient_beside(*binary);
  const std::vector<Term> wanted = multiply_out(k, multiple);
  const auto is_present = [&](const Term& term) { return has_term(sum, term); };
  if (wanted.empty() || !std::ranges::all_of(wanted, is_present)) return std::nullopt;
  std::vector<Term> terms(sum.terms().begin(), sum.terms().end());
  append(terms, multiply_out(-k, Index(remainder)));
  append(terms, multiply_out(-k, multiple));
  append(terms, multiply_out(k, binary->a));
  const int64_t offset = checked_add(binary->a.offset(), -multiple.offset());
  return Index::sum(std::move(terms), checked_add(sum.offset(), checked_mul(k.offset(), offset)));
}

Index rejoin_divisions(const Index& sum) {
  if (sum.terms().size() < 2) return sum;
  for (const Term& term : sum.terms()) {
    if (is_division(term)) {
      if (auto joined = rejoin_division(sum, term.coefficient, term.atom)) return *joined;
    }
    const auto* product = std::get_if<atoms::Product>(&term.atom->kind);
    if (product == nullptr || !is_division({1, product->factors.back()})) continue;
    Index k = term.coefficient;
    for (size_t i = 0; i + 1 < product->factors.size(); ++i) k *= Index(product->factors[i]);
    if (auto joined = rejoin_division(sum, k, product->factors.back())) return *joined;
  }
  return sum;
}

Index extremum(Function function, const Index& a, const Index& b) {
  const bool wants_least = function == Function::Min;
  if (a.is_constant() && b.is_constant()) return (a.value() < b.value()) == wants_least ? a : b;
  if (prove_at_most(a, b)) return wants_least ? a : b;
  if (prove_at_most(b, a)) return wants_least ? b : a;
  // max(max(x, 0) - 2, 0) is max(x - 2, 0).
  const auto& [bound, value] = a.is_constant() ? std::tie(a, b) : std::tie(b, a);
  if (bound.is_constant() && value.terms().size() == 1 && value.terms()[0].coefficient == 1) {
    const auto* inner = std::get_if<atoms::Binary>(&value.terms()[0].atom->kind);
    if (inner != nullptr && inner->function == function && !value.has_loads() &&
        (inner->a.is_constant() || inner->b.is_constant())) {
      const auto& [limit, rest] =
          inner->a.is_constant() ? std::tie(inner->a, inner->b) : std::tie(inner->b, inner->a);
      return extremum(function, rest + value.offset(),
                      extremum(function, limit + value.offset(), bound));
    }
  }
  const bool in_order = compare(a, b) > 0;
  return Index(make_atom(atoms::Binary{function, in_order ? a : b, in_order ? b : a}));
}

/// The sizes that `size` is the broadcast of, which may be just itself.
void add_broadcast_operands(const Index& size, std::vector<Index>& operands) {
  const bool is_atom = size.terms().size() == 1 && size == Index(size.terms()[0].atom);
  const auto* binary = is_atom ? std::get_if<atoms::Binary>(&size.terms()[0].atom->kind) : nullptr;
  if (binary == nullptr || binary->function != Function::Broadcast) {
    if (size != 1) add_once(operands, size);
    return;
  }
  add_broadcast_operands(binary->a, operands);
  add_broadcast_operands(binary->b, operands);
}

int64_t estimate(const Atom& atom) {
  return match(
      atom->kind,
      [](const atoms::Variable& var) {
        return var.extent ? estimate(*var.extent) / 2 : var.estimated;
      },
      [](const atoms::Product& product) {
        int64_t result = 1;
        for (const Atom& factor : product.factors) result = checked_mul(result, estimate(factor));
        return result;
      },
      [](const atoms::Binary& binary) {
        return apply_function(binary.function, estimate(binary.a), estimate(binary.b)).value();
      },
      [](const atoms::Loaded&) { return Var::kDefaultEstimate; });
}

}  // namespace

Index::Index(const Atom& atom) {
  if (atom->bounds.is_point() &&
      !atom->has_loads) {  // A loaded value may still have to be checked.
    offset_ = atom->bounds.low;
  } else {
    terms_ = std::make_shared<std::vector<Term>>(1, Term{1, atom});
  }
}

Index Index::sum(std::vector<Term> terms, int64_t offset) {
  sort_and_merge(terms);
  Index result = offset;
  if (!terms.empty()) result.terms_ = std::make_shared<std::vector<Term>>(std::move(terms));
  return rejoin_divisions(result);
}

Index Index::with_offset(int64_t offset) const {
  Index result = *this;
  result.offset_ = offset;
  return result;
}

int64_t Index::value() const {
  ensure(is_constant(), "a symbolic index was taken for a constant");
  return offset_;
}

std::optional<Var> Index::as_var() const {
  if (offset_ != 0 || terms().size() != 1 || terms()[0].coefficient != 1) return std::nullopt;
  return Var::from(terms()[0].atom);
}

int64_t Index::coefficient(const Var& var) const {
  const std::span<const Term> all = terms();
  const auto found = std::ranges::find(all, var.atom(), &Term::atom);
  return found == all.end() ? 0 : found->coefficient;
}

Interval Index::bounds() const {
  Interval range{offset_, offset_};
  for (const Term& term : terms()) {
    range = range + Interval{term.coefficient, term.coefficient} * term.atom->bounds;
  }
  return range;
}

bool Index::has_axes() const {
  return std::ranges::any_of(terms(), [](const Term& term) { return term.atom->newest_axis != 0; });
}

bool Index::has_loads() const {
  return std::ranges::any_of(terms(), [](const Term& term) { return term.atom->has_loads; });
}

uint64_t Index::hash() const {
  uint64_t hash = mix_hash(0, offset_);
  for (const Term& term : terms())
    hash = mix_hash(mix_hash(hash, term.coefficient), term.atom->hash);
  return hash;
}

bool operator==(const Index& a, const Index& b) {
  return a.offset() == b.offset() && compare(a, b) == 0;
}

Index operator+(const Index& a, const Index& b) {
  const int64_t offset = checked_add(a.offset(), b.offset());
  if (b.is_constant()) return a.with_offset(offset);
  if (a.is_constant()) return b.with_offset(offset);
  std::vector<Term> terms;
  terms.reserve(a.terms().size() + b.terms().size());
  append(terms, a.terms());
  append(terms, b.terms());
  return Index::sum(std::move(terms), offset);
}

Index operator-(const Index& a) { return a * -1; }
Index operator-(const Index& a, const Index& b) { return a + -b; }

Index operator*(const Index& a, const Index& b) {
  if (b.is_constant() && b.offset() == 1) return a;
  if (a.is_constant() && a.offset() == 1) return b;
  return Index::sum(multiply_out(a, b), checked_mul(a.offset(), b.offset()));
}

Index min(const Index& a, const Index& b) { return extremum(Function::Min, a, b); }
Index max(const Index& a, const Index& b) { return extremum(Function::Max, a, b); }

/// The normal form lists each distinct operand once, in order, with at most one number among them.
Index broadcast_size(const Index& a, const Index& b) {
  std::vector<Index> operands;
  add_broadcast_operands(a, operands);
  add_broadcast_operands(b, operands);
  std::ranges::sort(operands, [](const Index& x, const Index& y) { return compare(x, y) < 0; });
  Index result = 1;
  for (const Index& next : operands) {
    if (result == 1) {
      result = next;
    } else if (next.is_constant()) {  // Numbers come first, in ascending order.
      if (result.value() > 0) result = next;
    } else if (result != 0 || next.bounds().low < 0) {
      result = Index(make_atom(atoms::Binary{Function::Broadcast, result, next}));
    }
  }
  return result;
}

Index apply_function(Function function, const Index& a, const Index& b) {
  switch (function) {
    case Function::Quotient: return floor_div(a, b);
    case Function::Remainder: return floor_mod(a, b);
    case Function::Min:
    case Function::Max: return extremum(function, a, b);
    case Function::Broadcast: return broadcast_size(a, b);
  }
  internal_error("unknown index function");
}

Index element_count(const Shape& shape) {
  if (contains(shape, Index(0))) return 0;
  Index count = 1;
  for (const Index& extent : shape) count *= extent;
  return count;
}

Index ravel(const std::vector<Index>& indices, const Shape& shape) {
  ensure(indices.size() == shape.size(), "one index per axis");
  Index position;
  for (size_t i = 0; i < shape.size(); ++i) position = position * shape[i] + indices[i];
  return position;
}

std::vector<Index> unravel(const Index& position, const Shape& shape) {
  std::vector<Index> indices(shape.size());
  Index rest = position;
  for (size_t i = shape.size(); i-- > 1;) {
    indices[i] = floor_mod(rest, shape[i]);
    rest = floor_div(rest, shape[i]);
  }
  if (!shape.empty()) indices[0] = rest;
  return indices;
}

int64_t estimate(const Index& size) {
  int64_t total = size.offset();
  for (const Term& term : size.terms()) {
    total = checked_add(total, checked_mul(term.coefficient, estimate(term.atom)));
  }
  return total;
}

}  // namespace tilewright
