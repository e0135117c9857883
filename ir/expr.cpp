// Expression nodes: construction, order and the leaves. Operations are in operate.cpp.
#include "ir/expr.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_set>

#include "ir/error.h"
#include "ir/large_stack.h"
#include "ir/prove.h"
#include "ir/rewrite.h"
#include "ir/value_range.h"

namespace tilewright {
namespace {

template <typename T>
int order(const T& a, const T& b) {
  return static_cast<int>(b < a) - static_cast<int>(a < b);
}

/// Remembers pairs that were found equal, or a chain of diamonds would take exponential time.
class Comparison {
 public:
  int operator()(const Expr& a, const Expr& b) {
    const ExprNode& left = *a.node();
    const ExprNode& right = *b.node();
    if (&left == &right || equal_.contains({&left, &right})) return 0;
    if (const int result = order(std::pair(left.kind.index(), left.type),
                                 std::pair(right.kind.index(), right.type))) {
      return result;
    }
    const int result = match(left.kind, [&]<typename Kind>(const Kind& kind) {
      return this->same_kind(kind, std::get<Kind>(right.kind));
    });
    if (result == 0 && left.depth > 3) equal_.emplace(&left, &right);
    return result;
  }

 private:
  int operator()(const Index& a, const Index& b) { return compare(a, b); }

  template <typename T>
  int each(const std::vector<T>& a, const std::vector<T>& b) {
    for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
      if (const int result = (*this)(a[i], b[i])) return result;
    }
    return order(a.size(), b.size());
  }

  static int same_kind(const Literal& a, const Literal& b) {
    return order(std::pair(a.is_bare, a.value.bits()), std::pair(b.is_bare, b.value.bits()));
  }
  static int same_kind(const IndexValue& a, const IndexValue& b) {
    return compare(a.index, b.index);
  }
  static int same_kind(const NonNegative& a, const NonNegative& b) {
    return compare(a.index, b.index);
  }
  int same_kind(const Load& a, const Load& b) {
    return a.buffer == b.buffer ? each(a.indices, b.indices) : order(a.buffer.id(), b.buffer.id());
  }
  int same_kind(const Operation& a, const Operation& b) {
    return a.op == b.op ? each(a.operands, b.operands) : order(a.op, b.op);
  }
  int same_kind(const Require& a, const Require& b) {
    if (a.message != b.message) return order(a.message, b.message);
    return each(std::vector{a.condition, a.value}, std::vector{b.condition, b.value});
  }

  std::set<std::pair<const ExprNode*, const ExprNode*>> equal_;
};

int depth_of(const Index& index) {
  int depth = 0;
  if (!index.has_loads()) return depth;
  for_each_loaded(index, [&](const Expr& value) { depth = std::max(depth, value.node()->depth); });
  return depth;
}

/// Whether evaluating `value` could read outside a tensor or fail a check.
bool can_fault(const Expr& value) {
  bool found = false;
  for_each_expr(value, [&](const Expr& part) {
    found |= part.as<Require>() != nullptr;
    const auto* read = part.as<Load>();
    for (size_t i = 0; read != nullptr && !found && i < read->indices.size(); ++i) {
      found = !prove_in_range(read->indices[i], read->buffer.shape()[i]);
    }
  });
  return found;
}

}  // namespace

Expr make_expr(DType type, ExprNode::Kind kind) {
  ExprNode node{type, std::move(kind)};
  node.hash = mix_hash(node.kind.index(), static_cast<uint64_t>(type));
  const auto absorb = [&](uint64_t hash, int depth) {
    node.hash = mix_hash(node.hash, hash);
    node.depth = std::max(node.depth, depth + 1);
  };
  const auto absorb_index = [&](const Index& index) { absorb(index.hash(), depth_of(index)); };
  const auto absorb_expr = [&](const Expr& expr) { absorb(expr.node()->hash, expr.node()->depth); };
  match(
      node.kind, [&](const Literal& literal) { absorb(literal.value.bits(), 0); },
      [&](const IndexValue& value) { absorb_index(value.index); },
      [&](const NonNegative& test) { absorb_index(test.index); },
      [&](const Load& read) {
        absorb(read.buffer.id(), 0);
        std::ranges::for_each(read.indices, absorb_index);
      },
      [&](const Operation& operation) {
        absorb(static_cast<uint64_t>(operation.op), 0);
        std::ranges::for_each(operation.operands, absorb_expr);
      },
      [&](const Require& check) {
        absorb_expr(check.condition);
        absorb_expr(check.value);
      });
  if (node.depth > kMaxExprDepth) {
    refuse("an expression is more than {} operations deep; split it into several tensors",
           kMaxExprDepth);
  }
  if (node.depth > kShallowDepth) return Expr(make_chain_link(std::move(node)));
  return Expr(std::make_shared<ExprNode>(std::move(node)));
}

Expr::Expr(const Scalar& value) : Expr(make_expr(value.type(), Literal{value})) {}

Expr::Expr(const Index& index)
    : Expr(index.is_constant() ? Expr(Scalar::from_integer(DType::I64, index.value()))
                               : make_expr(DType::I64, IndexValue{index})) {}

Expr Expr::bare_literal(const Scalar& value) {
  return make_expr(is_float(value.type()) ? DType::F32 : value.type(), Literal{value, true});
}

DType Expr::type() const { return node_->type; }

const std::vector<Expr>* Expr::operands_of(Op op) const {
  const auto* operation = as<Operation>();
  return operation != nullptr && operation->op == op ? &operation->operands : nullptr;
}

bool Expr::is(double value) const {
  const auto* literal = as<Literal>();
  return literal != nullptr && literal->value.real() == value;
}

int compare(const Expr& a, const Expr& b) { return Comparison()(a, b); }

bool operator==(const Expr& a, const Expr& b) {
  return a.node() == b.node() || (a.node()->hash == b.node()->hash && compare(a, b) == 0);
}

Expr constant(DType type, double value) { return Scalar::from_real(type, value); }

Expr typed(const Expr& value) {
  const auto* literal = value.as<Literal>();
  return literal != nullptr && literal->is_bare ? Expr(literal->value.cast(value.type())) : value;
}

Expr load(const Buffer& buffer, std::vector<Index> indices) {
  if (indices.size() != buffer.shape().size()) {
    refuse("{} has rank {} but is read with {} {}; give one index per axis", quote(buffer.name()),
           buffer.rank(), indices.size(), indices.size() == 1 ? "index" : "indices");
  }
  return make_expr(buffer.type(), Load{buffer, std::move(indices)});
}

Expr cast(DType type, const Expr& value) {
  if (const auto* literal = value.as<Literal>()) return literal->value.cast(type);
  return value.type() == type ? value : make_expr(type, Operation{Op::Cast, {value}});
}

Expr saturating_cast(DType type, const Expr& value) {
  const DType from = value.type();
  if (!is_integer(from) || !is_integer(type)) return cast(type, value);
  Expr clamped = typed(value);
  if (Scalar::lowest(type).integer() > Scalar::lowest(from).integer())
    clamped = max(clamped, Scalar::lowest(type).cast(from));
  if (Scalar::highest(type).bits() < Scalar::highest(from).bits())
    clamped = min(clamped, Scalar::highest(type).cast(from));
  return cast(type, clamped);
}

Expr bitcast(DType type, const Expr& value) {
  ensure(byte_size(type) == byte_size(value.type()), "a bitcast keeps the size");
  if (const auto* literal = value.as<Literal>()) {
    return Scalar::from_bits(type, literal->value.cast(value.type()).bits());
  }
  if (const auto* inner = value.operands_of(Op::Bitcast)) return bitcast(type, inner->front());
  return value.type() == type ? value : make_expr(type, Operation{Op::Bitcast, {value}});
}

Expr require(const Expr& condition, const Expr& value, std::string message) {
  ensure(condition.type() == DType::Bool, "a requirement is a boolean");
  if (condition.is(1)) return value;
  return make_expr(value.type(), Require{condition, typed(value), std::move(message)});
}

Expr non_negative(const Index& index) {
  if (index.is_constant()) return index.value() >= 0;
  if (prove_non_negative(index)) return true;
  if (prove_at_most(index, -1)) return false;
  int64_t common = 0;
  for (const Term& term : index.terms()) common = std::gcd(common, term.coefficient);
  return make_expr(DType::Bool, NonNegative{floor_div(index, common)});
}

Expr in_range(const Index& index, const Index& extent) { return index >= 0 && index < extent; }

Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  const auto needs_guard = [&] { return can_fault(if_true) || can_fault(if_false); };
  const bool is_deep = std::max(if_true.node()->depth, if_false.node()->depth) > kShallowDepth;
  const bool guards = is_deep ? run_on_large_stack(needs_guard) : needs_guard();
  return operate(guards ? Op::Select : Op::Choose, {condition, if_true, if_false});
}

Expr as_i64(const Expr& value) {
  if (!is_integer(value.type())) {
    refuse("an index must be an integer, but this one is {}; convert it with i64(...)",
           to_string(value.type()));
  }
  // Wrapping would make a huge u64 negative, and so valid where indices count from the end.
  const bool can_wrap = value.type() == DType::U64;
  return cast(DType::I64, can_wrap ? min(value, Interval::kInfinity) : value);
}

Index to_index(const Expr& value) {
  const Expr wide = as_i64(value);
  if (const auto* literal = wide.as<Literal>()) return literal->value.integer();
  if (const auto* known = wide.as<IndexValue>()) return known->index;
  return Index(make_atom(atoms::Loaded{wide.node(), std::nullopt}));
}

Index checked_index(const Expr& value, const Index& extent, std::string message) {
  const Expr wide = as_i64(value);
  if (Index index = to_index(wide); prove_in_range(index, extent)) return index;
  const Expr checked = lies_below(wide, extent)
                           ? wide
                           : require(wide >= 0 && wide < Expr(extent), wide, std::move(message));
  return Index(make_atom(atoms::Loaded{checked.node(), extent}));
}

std::vector<Expr> conjuncts_of(const Expr& condition) {
  std::vector<Expr> found;
  std::unordered_set<Expr> seen;
  for (std::vector<Expr> waiting{condition}; !waiting.empty();) {
    const Expr next = waiting.back();
    waiting.pop_back();
    if (!seen.insert(next).second) continue;
    if (const auto* parts = next.operands_of(Op::And)) {
      waiting.insert(waiting.end(), parts->rbegin(), parts->rend());
    } else {
      found.push_back(next);
    }
  }
  return found;
}

std::vector<Index> implied_facts(const Expr& condition, bool outcome) {
  if (const auto* test = condition.as<NonNegative>()) {
    return {outcome ? test->index : -1 - test->index};
  }
  if (const auto* negated = condition.operands_of(Op::Not)) {
    return implied_facts(negated->front(), !outcome);
  }
  constexpr int kDeepest = 64;
  const auto* parts = condition.operands_of(outcome ? Op::And : Op::Or);
  std::vector<Index> facts;
  if (parts == nullptr || condition.node()->depth > kDeepest) return facts;
  for (const Expr& part : *parts) {
    for (const Index& fact : implied_facts(part, outcome)) add_once(facts, fact);
  }
  return facts;
}

}  // namespace tilewright
