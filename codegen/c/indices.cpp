#include "codegen/c/indices.h"

#include <cstdlib>
#include <map>

#include "codegen/c/operations.h"
#include "ir/rewrite.h"

namespace tilewright::c {
namespace {

bool is_small(int64_t number) { return number > -(int64_t{1} << 31) && number < int64_t{1} << 31; }
bool is_huge(int64_t number) { return number <= -(int64_t{1} << 62) || number >= int64_t{1} << 62; }

std::vector<Atom> factors_of(const Atom& atom) {
  const auto* product = std::get_if<atoms::Product>(&atom->kind);
  return product != nullptr ? product->factors : std::vector{atom};
}

/// `factor` is neither a variable nor a product.
Expr as_part(const Atom& factor) {
  if (const auto* loaded = std::get_if<atoms::Loaded>(&factor->kind)) return Expr(loaded->value);
  return make_expr(DType::I64, IndexValue{Index(factor)});
}

/// Whether data can make `factor` larger than any tensor.
bool is_unchecked(const Atom& factor) {
  if (!factor->has_loads) return false;
  if (is_small(factor->bounds.low) && is_small(factor->bounds.high)) return false;
  const auto* loaded = std::get_if<atoms::Loaded>(&factor->kind);
  return loaded == nullptr || !loaded->extent;
}

bool may_wrap(const Index& index) {
  const auto is_wild = [](const Term& term) {
    if (is_huge(term.coefficient)) return true;
    if (term.atom->has_loads && !is_small(term.coefficient)) return true;
    return std::ranges::any_of(factors_of(term.atom), is_unchecked);
  };
  if (is_huge(index.offset()) || std::ranges::any_of(index.terms(), is_wild)) return true;
  // Without sizes or data, only an overflow leaves a range open.
  return !index.bounds().is_bounded() && !index.has_loads() &&
         std::ranges::none_of(vars_in(index), [](const Var& var) {
           return var.is_size() || !var.extent().is_constant();
         });
}

}  // namespace

std::vector<Expr> parts_of(const Index& index) {
  std::vector<Expr> parts;
  for (const Term& term : index.terms()) {
    for (const Atom& factor : factors_of(term.atom)) {
      if (!Var::from(factor)) parts.push_back(as_part(factor));
    }
  }
  return parts;
}

const atoms::Binary* as_binary(const Index& index) {
  const auto terms = index.terms();
  if (terms.size() != 1 || terms[0].coefficient != 1 || index.offset() != 0) return nullptr;
  return std::get_if<atoms::Binary>(&terms[0].atom->kind);
}

Fragment IndexSpeller::position(const Index& index) {
  return may_wrap(index) ? wrapping(index) : plain(index);
}

Fragment IndexSpeller::value(const Index& index) {
  return index.bounds().is_bounded() ? position(index) : wrapping(index);
}

Fragment IndexSpeller::is_non_negative(const Index& index) {
  if (may_wrap(index)) return infix(wrapping(index), ">=", literal(0), Binding::Comparison);
  std::vector<Term> positive;
  std::ranges::copy_if(index.terms(), std::back_inserter(positive),
                       [](const Term& term) { return term.coefficient > 0; });
  const Index greater = Index::sum(positive);
  const Index lesser = greater - index;
  if (positive.empty()) {
    return infix(plain(lesser.with_offset(0)), "<=", literal(index.offset()), Binding::Comparison);
  }
  // The two are spelled in a fixed order, because each may declare temporaries.
  const Fragment left = plain(greater);
  return infix(left, ">=", plain(lesser), Binding::Comparison);
}

Fragment IndexSpeller::binary(const atoms::Binary& binary) {
  using enum atoms::Function;
  const std::vector operands{position(binary.a), position(binary.b)};
  if (binary.function == Broadcast) {
    const std::string least = spell_operation(Op::Min, DType::I64, operands).at(Binding::Primary);
    const std::string most = spell_operation(Op::Max, DType::I64, operands).at(Binding::Primary);
    return {least + " > 0 ? " + most + " : " + least, Binding::Choice};
  }
  if (binary.function == Min || binary.function == Max) {
    return spell_operation(binary.function == Min ? Op::Min : Op::Max, DType::I64, operands);
  }
  const bool is_quotient = binary.function == Quotient;
  const bool rounds_down_in_c = binary.a.bounds().low >= 0 && binary.b.bounds().low > 0 &&
                                !may_wrap(binary.a) && !may_wrap(binary.b);
  if (!rounds_down_in_c) {
    return spell_operation(is_quotient ? Op::Div : Op::Mod, DType::I64, operands);
  }
  return infix(operands[0], is_quotient ? "/" : "%", operands[1], Binding::Product);
}

/// Larger strides come first, as in a hand-written index.
Fragment IndexSpeller::plain(const Index& index) {
  std::multimap<std::tuple<bool, size_t, int64_t>, Term, std::greater<>> terms;
  for (const Term& each : index.terms()) {
    const int64_t scale = each.coefficient;
    terms.emplace(std::tuple(scale > 0, factors_of(each.atom).size(), std::abs(scale)), each);
  }
  std::optional<Fragment> sum;
  const auto add = [&](int64_t sign, const Fragment& part) {
    if (sum) {
      sum = infix(*sum, sign < 0 ? "-" : "+", part, Binding::Sum);
    } else {
      sum = sign < 0 ? Fragment{"-" + part.at(Binding::Primary), Binding::Prefix} : part;
    }
  };
  for (const auto& [rank, each] : terms) {
    add(each.coefficient, term({std::abs(each.coefficient), each.atom}, /*wraps=*/false));
  }
  if (index.offset() != 0 || !sum) add(index.offset(), literal(std::abs(index.offset())));
  return *sum;
}

Fragment IndexSpeller::wrapping(const Index& index) {
  std::vector<Fragment> parts =
      map_each(index.terms(), [&](const Term& each) { return term(each, /*wraps=*/true); });
  if (index.offset() != 0 || parts.empty()) parts.push_back(literal(index.offset()));
  Fragment sum = parts.front();
  for (size_t i = 1; i < parts.size(); ++i) {
    sum = spell_operation(Op::Add, DType::I64, {sum, parts[i]});
  }
  return sum;
}

Fragment IndexSpeller::term(const Term& term, bool wraps) {
  std::vector<Fragment> factors = map_each(factors_of(term.atom), [&](const Atom& factor) {
    const std::optional<Var> var = Var::from(factor);
    return var ? Fragment{names_.read(*var)} : spell_part_(as_part(factor));
  });
  if (term.coefficient != 1) factors.push_back(literal(term.coefficient));
  Fragment product = factors.front();
  for (size_t i = 1; i < factors.size(); ++i) {
    product = wraps ? spell_operation(Op::Mul, DType::I64, {product, factors[i]})
                    : infix(product, "*", factors[i], Binding::Product);
  }
  return product;
}

}  // namespace tilewright::c
