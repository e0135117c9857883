// Variables and the other atoms of an index: their ranges, hashes and order.
#include <algorithm>

#include "ir/error.h"
#include "ir/expr.h"
#include "ir/index.h"
#include "ir/support.h"
#include "ir/value_range.h"

namespace tilewright {
namespace {

Interval range_below(const Index& extent) {
  const int64_t most = extent.bounds().high;
  return {0, most == Interval::kInfinity ? most : std::max<int64_t>(most, 1) - 1};
}

/// Adding the two could overflow.
bool are_opposites(const Index& a, const Index& b) {
  const auto cancel = [](int64_t x, int64_t y) { return x > INT64_MIN && -x == y; };
  return cancel(a.offset(), b.offset()) &&
         std::ranges::equal(a.terms(), b.terms(), [&](const Term& x, const Term& y) {
           return cancel(x.coefficient, y.coefficient) && compare(x.atom, y.atom) == 0;
         });
}

Interval range_of(const atoms::Binary& binary) {
  const Interval a = binary.a.bounds();
  const Interval b = binary.b.bounds();
  switch (binary.function) {
    case atoms::Function::Quotient: return floor_div(a, b);
    case atoms::Function::Remainder: return floor_mod(a, b);
    case atoms::Function::Min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case atoms::Function::Max: {
      const bool is_magnitude = are_opposites(binary.a, binary.b);
      return {std::max({a.low, b.low, is_magnitude ? 0 : a.low}), std::max(a.high, b.high)};
    }
    case atoms::Function::Broadcast: return {std::min(a.low, b.low), std::max(a.high, b.high)};
  }
  internal_error("unknown index function");
}

void absorb(AtomNode& node, const Atom& part) {
  node.newest_axis = std::max(node.newest_axis, part->newest_axis);
  node.has_loads |= part->has_loads;
}

template <typename T>
int order(const T& a, const T& b) {
  return static_cast<int>(b < a) - static_cast<int>(a < b);
}

int compare_same(const atoms::Variable& a, const atoms::Variable& b) { return order(a.id, b.id); }

int compare_same(const atoms::Product& a, const atoms::Product& b) {
  for (size_t i = 0; i < std::min(a.factors.size(), b.factors.size()); ++i) {
    if (const int result = compare(a.factors[i], b.factors[i])) return result;
  }
  return order(a.factors.size(), b.factors.size());
}

int compare_same(const atoms::Binary& a, const atoms::Binary& b) {
  if (a.function != b.function) return order(a.function, b.function);
  const int result = compare(a.a, b.a);
  return result != 0 ? result : compare(a.b, b.b);
}

int compare_same(const atoms::Loaded& a, const atoms::Loaded& b) {
  const int result = compare(Expr(a.value), Expr(b.value));
  return result != 0 ? result : compare(a.extent.value_or(-1), b.extent.value_or(-1));
}

const atoms::Variable& variable(const Atom& atom) { return std::get<atoms::Variable>(atom->kind); }

}  // namespace

Atom make_atom(AtomNode::Kind kind) {
  auto atom = std::make_shared<AtomNode>();
  AtomNode& node = *atom;
  node.kind = std::move(kind);
  match(
      node.kind,
      [&](const atoms::Variable& var) {
        node.bounds = var.extent ? range_below(*var.extent) : Interval{0, Interval::kInfinity};
        node.hash = mix_hash(1, var.id);
        node.newest_axis = var.extent ? var.id : 0;
      },
      [&](const atoms::Product& product) {
        node.bounds = {1, 1};
        for (const Atom& factor : product.factors) {
          node.bounds = node.bounds * factor->bounds;
          node.hash = mix_hash(node.hash, factor->hash);
          absorb(node, factor);
        }
      },
      [&](const atoms::Binary& binary) {
        node.bounds = range_of(binary);
        node.hash = mix_hash(mix_hash(static_cast<uint64_t>(binary.function), binary.a.hash()),
                             binary.b.hash());
        for (const Term& term : binary.a.terms()) absorb(node, term.atom);
        for (const Term& term : binary.b.terms()) absorb(node, term.atom);
      },
      [&](const atoms::Loaded& loaded) {
        node.bounds = ValueRanges()(Expr(loaded.value));
        if (loaded.extent) {
          node.bounds = {
              0, std::clamp<int64_t>(node.bounds.high, 0, range_below(*loaded.extent).high)};
        }
        node.hash = mix_hash(2, loaded.value->hash);
        node.newest_axis = Interval::kInfinity;  // It may use any axis.
        node.has_loads = true;
      });
  return atom;
}

int compare(const Atom& a, const Atom& b) {
  if (a == b) return 0;
  if (a->kind.index() != b->kind.index()) return order(a->kind.index(), b->kind.index());
  return match(a->kind, [&]<typename Kind>(const Kind& kind) {
    return compare_same(kind, std::get<Kind>(b->kind));
  });
}

int compare(const Index& a, const Index& b) {
  const std::span<const Term> left = a.terms();
  const std::span<const Term> right = b.terms();
  if (left.size() != right.size()) return order(left.size(), right.size());
  for (size_t i = 0; i < left.size() && left.data() != right.data(); ++i) {
    if (const int result = compare(left[i].atom, right[i].atom)) return result;
    if (const int result = order(left[i].coefficient, right[i].coefficient)) return result;
  }
  return order(a.offset(), b.offset());
}

Var::Var(std::string name, const Index& extent)
    : atom_(make_atom(atoms::Variable{next_id(), std::move(name), extent})) {}

Var Var::size(std::string name, int64_t estimated) {
  return Var(make_atom(atoms::Variable{next_id(), std::move(name), std::nullopt, estimated}));
}

Var Var::data_dependent_size(std::string name, int64_t estimated,
                             std::shared_ptr<const ExprNode> source) {
  return Var(make_atom(
      atoms::Variable{next_id(), std::move(name), std::nullopt, estimated, std::move(source)}));
}

std::optional<Var> Var::from(const Atom& atom) {
  if (!std::holds_alternative<atoms::Variable>(atom->kind)) return std::nullopt;
  return Var(atom);
}

int64_t Var::id() const { return variable(atom_).id; }
const std::string& Var::name() const { return variable(atom_).name; }
bool Var::is_size() const { return !variable(atom_).extent; }
const std::shared_ptr<const ExprNode>& Var::source() const { return variable(atom_).source; }

const Index& Var::extent() const {
  const std::optional<Index>& extent = variable(atom_).extent;
  if (!extent) internal_error("a size has no extent");
  return *extent;
}

}  // namespace tilewright
