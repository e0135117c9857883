// Scalar expressions: immutable, typed, and shared as a DAG.
//
// The constructors check types, throwing UserError, and fold what is constant. They never apply a
// rule that would change a NaN, an infinity or a rounding.
#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "ir/buffer.h"
#include "ir/index.h"
#include "ir/scalar.h"

namespace tilewright {

class Expr {
 public:
  /// A bare number takes the type of the other operand. Left alone, it is f32 or i64.
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  Expr(Number value) : Expr(bare(value)) {}
  Expr(const Scalar& value);
  /// The value of an index, as i64.
  Expr(const Index& index);
  explicit Expr(std::shared_ptr<const ExprNode> node) : node_(std::move(node)) {}

  [[nodiscard]] DType type() const;
  [[nodiscard]] const std::shared_ptr<const ExprNode>& node() const { return node_; }

  /// The node, if it is of this kind.
  template <typename Kind>
  [[nodiscard]] const Kind* as() const;

  /// The operands if this is an `op`, else null.
  [[nodiscard]] const std::vector<Expr>* operands_of(Op op) const;
  /// Whether this is a literal with the given value.
  [[nodiscard]] bool is(double value) const;

 private:
  static Expr bare_literal(const Scalar& value);

  template <typename Number>
  static Expr bare(Number value) {
    if constexpr (std::same_as<Number, bool>) {
      return Scalar::from_integer(DType::Bool, value);
    } else if constexpr (std::integral<Number>) {
      return bare_literal(Scalar::from_bits(
          std::same_as<Number, uint64_t> ? DType::U64 : DType::I64, static_cast<uint64_t>(value)));
    } else {
      return bare_literal(Scalar::from_real(DType::F64, value));
    }
  }

  std::shared_ptr<const ExprNode> node_;
};

struct Literal {
  Scalar value;
  bool is_bare = false;  // Not yet typed: `value` is kept at full width.
};

struct IndexValue {
  Index index;
};

/// index >= 0. Every comparison of indices takes this form, which the loop passes can reason about.
struct NonNegative {
  Index index;
};

struct Load {
  Buffer buffer;
  std::vector<Index> indices;

  bool operator==(const Load&) const = default;
};

struct Operation {
  Op op;
  std::vector<Expr> operands;
};

/// `value` where `condition` holds. Elsewhere it is zero, and the call fails with `message`.
struct Require {
  Expr condition;
  Expr value;
  std::string message;
};

struct ExprNode {
  using Kind = std::variant<Literal, IndexValue, NonNegative, Load, Operation, Require>;

  DType type;
  Kind kind;
  uint64_t hash = 0;
  int depth = 1;
};

template <typename Kind>
const Kind* Expr::as() const {
  return std::get_if<Kind>(&node_->kind);
}

/// Passes recurse over expressions, so deeper ones are refused.
constexpr int kMaxExprDepth = 2000;

/// Wraps `kind` as it is. The functions below check and fold first, and are what callers want.
Expr make_expr(DType type, ExprNode::Kind kind);

/// Structural order and equality. `equal` builds a comparison that is evaluated at run time.
int compare(const Expr& a, const Expr& b);
bool operator==(const Expr& a, const Expr& b);

/// Any operation but a cast.
Expr operate(Op op, std::vector<Expr> operands);
/// The same operation or check as `like`, on other operands.
Expr with_operands(const Expr& like, std::vector<Expr> operands);

Expr constant(DType type, double value);
/// Gives a bare literal its default type. Any other expression is returned as it is.
Expr typed(const Expr& value);
Expr load(const Buffer& buffer, std::vector<Index> indices);
Expr cast(DType type, const Expr& value);
/// As `cast`, but an integer that the integer `type` cannot hold becomes the nearest that it can.
Expr saturating_cast(DType type, const Expr& value);
Expr bitcast(DType type, const Expr& value);
Expr require(const Expr& condition, const Expr& value, std::string message);
Expr non_negative(const Index& index);
Expr in_range(const Index& index, const Index& extent);

/// Reads only the side that it picks, so it can guard a read.
Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false);

/// An integer value as i64; a u64 saturates. Anything else is refused.
Expr as_i64(const Expr& value);
/// An integer value as an index. Anything else is refused.
Index to_index(const Expr& value);
/// An index in [0, extent). A value outside makes the call fail with `message`.
Index checked_index(const Expr& value, const Index& extent, std::string message);

/// The conditions that `&&` joins into `condition`, in order.
std::vector<Expr> conjuncts_of(const Expr& condition);
/// The indices that are certainly >= 0 wherever `condition` has the value `outcome`.
std::vector<Index> implied_facts(const Expr& condition, bool outcome);

inline Expr operator+(const Expr& a, const Expr& b) { return operate(Op::Add, {a, b}); }
inline Expr operator-(const Expr& a, const Expr& b) { return operate(Op::Sub, {a, b}); }
inline Expr operator*(const Expr& a, const Expr& b) { return operate(Op::Mul, {a, b}); }
inline Expr operator/(const Expr& a, const Expr& b) { return operate(Op::Div, {a, b}); }
inline Expr operator%(const Expr& a, const Expr& b) { return operate(Op::Mod, {a, b}); }
inline Expr operator-(const Expr& a) { return operate(Op::Neg, {a}); }
inline Expr operator<(const Expr& a, const Expr& b) { return operate(Op::Less, {a, b}); }
inline Expr operator<=(const Expr& a, const Expr& b) { return operate(Op::LessEqual, {a, b}); }
inline Expr operator>(const Expr& a, const Expr& b) { return b < a; }
inline Expr operator>=(const Expr& a, const Expr& b) { return b <= a; }
inline Expr operator&&(const Expr& a, const Expr& b) { return operate(Op::And, {a, b}); }
inline Expr operator||(const Expr& a, const Expr& b) { return operate(Op::Or, {a, b}); }
inline Expr operator!(const Expr& a) { return operate(Op::Not, {a}); }
inline Expr operator~(const Expr& a) { return operate(Op::Not, {a}); }
inline Expr operator&(const Expr& a, const Expr& b) { return operate(Op::And, {a, b}); }
inline Expr operator|(const Expr& a, const Expr& b) { return operate(Op::Or, {a, b}); }
inline Expr operator^(const Expr& a, const Expr& b) { return operate(Op::Xor, {a, b}); }
inline Expr operator<<(const Expr& a, const Expr& b) { return operate(Op::ShiftLeft, {a, b}); }
inline Expr operator>>(const Expr& a, const Expr& b) { return operate(Op::ShiftRight, {a, b}); }
inline Expr equal(const Expr& a, const Expr& b) { return operate(Op::Equal, {a, b}); }
inline Expr not_equal(const Expr& a, const Expr& b) { return operate(Op::NotEqual, {a, b}); }
inline Expr is_nan(const Expr& a) { return not_equal(a, a); }

inline Expr operator<=(const Index& a, const Index& b) { return non_negative(b - a); }
inline Expr operator<(const Index& a, const Index& b) { return a + 1 <= b; }
inline Expr operator>(const Index& a, const Index& b) { return b < a; }
inline Expr operator>=(const Index& a, const Index& b) { return b <= a; }
inline Expr equal(const Index& a, const Index& b) { return a <= b && b <= a; }

inline Expr min(const Expr& a, const Expr& b) { return operate(Op::Min, {a, b}); }
inline Expr max(const Expr& a, const Expr& b) { return operate(Op::Max, {a, b}); }
inline Expr abs(const Expr& a) { return operate(Op::Abs, {a}); }
inline Expr fma(const Expr& a, const Expr& b, const Expr& c) { return operate(Op::Fma, {a, b, c}); }
inline Expr choose(const Expr& c, const Expr& a, const Expr& b) {
  return operate(Op::Choose, {c, a, b});
}
inline Expr popcount(const Expr& a) { return cast(DType::I32, operate(Op::Popcount, {a})); }
inline Expr sqrt(const Expr& a) { return operate(Op::Sqrt, {a}); }
inline Expr rsqrt(const Expr& a) { return 1 / sqrt(a); }
inline Expr floor(const Expr& a) { return operate(Op::Floor, {a}); }
inline Expr ceil(const Expr& a) { return operate(Op::Ceil, {a}); }
inline Expr round(const Expr& a) { return operate(Op::Round, {a}); }
inline Expr trunc(const Expr& a) { return operate(Op::Trunc, {a}); }
inline Expr exp(const Expr& a) { return operate(Op::Exp, {a}); }
inline Expr exp2(const Expr& a) { return operate(Op::Exp2, {a}); }
inline Expr expm1(const Expr& a) { return operate(Op::Expm1, {a}); }
inline Expr log(const Expr& a) { return operate(Op::Log, {a}); }
inline Expr log2(const Expr& a) { return operate(Op::Log2, {a}); }
inline Expr log1p(const Expr& a) { return operate(Op::Log1p, {a}); }
inline Expr pow(const Expr& a, const Expr& b) { return operate(Op::Pow, {a, b}); }
inline Expr tanh(const Expr& a) { return operate(Op::Tanh, {a}); }
inline Expr sigmoid(const Expr& a) { return operate(Op::Sigmoid, {a}); }
inline Expr erf(const Expr& a) { return operate(Op::Erf, {a}); }
inline Expr sin(const Expr& a) { return operate(Op::Sin, {a}); }
inline Expr cos(const Expr& a) { return operate(Op::Cos, {a}); }
inline Expr atan(const Expr& a) { return operate(Op::Atan, {a}); }
inline Expr atan2(const Expr& y, const Expr& x) { return operate(Op::Atan2, {y, x}); }
inline Expr fmod(const Expr& a, const Expr& b) { return operate(Op::Fmod, {a, b}); }

}  // namespace tilewright

template <>
struct std::hash<tilewright::Expr> {
  size_t operator()(const tilewright::Expr& expr) const { return expr.node()->hash; }
};
