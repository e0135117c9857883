// Sizes and indices, always in one normal form: a constant plus a sorted sum of coefficient * atom.
//
// Every variable carries its range, so the constructors simplify without a context:
// with i in [0, 16), (o * 16 + i) // 16 is o the moment it is built.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "ir/interval.h"

namespace tilewright {

struct AtomNode;
struct ExprNode;
class Index;

using Atom = std::shared_ptr<const AtomNode>;

/// An integer variable: an axis that runs over [0, extent), or a size known at run time.
class Var {
 public:
  Var(std::string name, const Index& extent);

  /// A symbolic size, zero or more. Schedules are chosen for its `estimated` value.
  static Var size(std::string name, int64_t estimated = kDefaultEstimate);
  static constexpr int64_t kDefaultEstimate = 128;
  /// A size that data decides: the value of `source`, which reads a tensor of rank 0. `size_from`
  /// in te/tensor.h makes both.
  static Var data_dependent_size(std::string name, int64_t estimated,
                                 std::shared_ptr<const ExprNode> source);

  /// The variable that `atom` is, if it is one.
  static std::optional<Var> from(const Atom& atom);

  [[nodiscard]] int64_t id() const;
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] bool is_size() const;
  /// Null unless this is a size that data decides.
  [[nodiscard]] const std::shared_ptr<const ExprNode>& source() const;
  [[nodiscard]] const Index& extent() const;
  [[nodiscard]] const Atom& atom() const { return atom_; }

  bool operator==(const Var& other) const { return atom_ == other.atom_; }

 private:
  explicit Var(Atom atom) : atom_(std::move(atom)) {}
  Atom atom_;
};

struct Term {
  int64_t coefficient = 1;
  Atom atom;
};

class Index {
 public:
  Index() = default;
  template <std::integral Integer>
  Index(Integer value) : offset_(static_cast<int64_t>(value)) {}
  Index(const Var& var) : Index(var.atom()) {}
  explicit Index(const Atom& atom);

  /// Sorts and merges `terms`.
  static Index sum(std::vector<Term> terms, int64_t offset = 0);

  [[nodiscard]] std::span<const Term> terms() const {
    return terms_ ? std::span(*terms_) : std::span<const Term>();
  }
  [[nodiscard]] int64_t offset() const { return offset_; }
  [[nodiscard]] Index with_offset(int64_t offset) const;

  [[nodiscard]] bool is_constant() const { return !terms_; }
  /// The value of an index that is known to be constant.
  [[nodiscard]] int64_t value() const;
  [[nodiscard]] std::optional<Var> as_var() const;
  /// The coefficient of the term that is `var` alone, or 0.
  [[nodiscard]] int64_t coefficient(const Var& var) const;

  [[nodiscard]] Interval bounds() const;
  [[nodiscard]] bool has_axes() const;
  [[nodiscard]] bool has_loads() const;
  [[nodiscard]] uint64_t hash() const;

 private:
  std::shared_ptr<const std::vector<Term>> terms_;  // Null for a constant.
  int64_t offset_ = 0;
};

/// The kinds of atom.
namespace atoms {

struct Variable {
  int64_t id = 0;
  std::string name;
  std::optional<Index> extent;  // None for a size.
  int64_t estimated = 0;
  std::shared_ptr<const ExprNode> source = nullptr;
};

/// Two or more sorted factors, none of them a product.
struct Product {
  std::vector<Atom> factors;
};

enum class Function : uint8_t { Quotient, Remainder, Min, Max, Broadcast };

struct Binary {
  Function function = Function::Quotient;
  Index a;
  Index b;
};

/// An i64 value that data decides. With an extent, it is known to lie in [0, extent).
struct Loaded {
  std::shared_ptr<const ExprNode> value;
  std::optional<Index> extent;
};

}  // namespace atoms

struct AtomNode {
  using Kind = std::variant<atoms::Variable, atoms::Product, atoms::Binary, atoms::Loaded>;

  Kind kind;
  Interval bounds;
  uint64_t hash = 0;
  int64_t newest_axis = 0;  // The largest id of an axis inside, or 0.
  bool has_loads = false;
};

/// Wraps `kind` as it is. The functions below simplify first, and are what callers want.
Atom make_atom(AtomNode::Kind kind);

/// A total order that depends on structure and on the order in which variables were made.
int compare(const Atom& a, const Atom& b);
int compare(const Index& a, const Index& b);

/// Same normal form. `equal` in ir/expr.h builds a comparison that is evaluated at run time.
bool operator==(const Index& a, const Index& b);

Index operator+(const Index& a, const Index& b);
Index operator-(const Index& a, const Index& b);
Index operator-(const Index& a);
Index operator*(const Index& a, const Index& b);
inline Index& operator+=(Index& a, const Index& b) { return a = a + b; }
inline Index& operator*=(Index& a, const Index& b) { return a = a * b; }

/// Division rounds toward minus infinity, and a zero divisor gives 0. A divisor made of sizes
/// cancels like any factor, so (N * 4) // N is 4.
Index floor_div(const Index& a, const Index& b);
Index floor_mod(const Index& a, const Index& b);
Index ceil_div(const Index& a, const Index& b);
Index min(const Index& a, const Index& b);
Index max(const Index& a, const Index& b);
/// Of two sizes that are equal unless one is 1, the one that is not 1. So that the order of the
/// operands never matters, it is the larger of any two, unless the smaller is 0 or less.
Index broadcast_size(const Index& a, const Index& b);
Index apply_function(atoms::Function function, const Index& a, const Index& b);

using Shape = std::vector<Index>;

Index element_count(const Shape& shape);
/// The row-major position of an element, and its inverse.
Index ravel(const std::vector<Index>& indices, const Shape& shape);
std::vector<Index> unravel(const Index& position, const Shape& shape);

/// The value of a size with every symbol at its estimate.
int64_t estimate(const Index& size);

}  // namespace tilewright

template <>
struct std::hash<tilewright::Index> {
  size_t operator()(const tilewright::Index& index) const { return index.hash(); }
};

template <>
struct std::hash<tilewright::Var> {
  size_t operator()(const tilewright::Var& var) const { return var.atom()->hash; }
};

namespace tilewright {

/// Numbers for symbolic sizes.
using SizeValues = std::unordered_map<Var, int64_t>;

}  // namespace tilewright
