#include "te/ops/broadcast.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "ir/error.h"
#include "ir/formula_size.h"
#include "ir/printer.h"
#include "ir/prove.h"

namespace tilewright::ops {
namespace {

bool is_never_one(const Index& size) {
  int64_t stride = 0;
  for (const Term& term : size.terms()) stride = std::gcd(stride, term.coefficient);
  return certainly_differ(size, 1) || (stride > 1 && floor_mod(size.offset(), stride) != 1);
}

/// Whether broadcasting `a` with `b` can only give `a`: that is, `a` is 1 only where `b` is too.
bool prevails(const Index& a, const Index& b) {
  if (is_never_one(a) || broadcast_size(a, b) == a) return true;
  if (const std::optional<Var> symbol = a.as_var()) return substitute(b, {{*symbol, 1}}) == 1;
  return prove_in_range(b - 1, 1, std::array{a - 1, 1 - a});
}

/// Neither is the number 1. Where either would do, a number goes first, then the shorter formula.
Index common_size(Index a, Index b) {
  constexpr int64_t kLong = 1000;
  const auto length = [](const Index& size) -> int64_t {
    if (size.is_constant()) return -1;
    return size.as_var() ? 0 : formula_size(size, kLong);
  };
  if (length(b) < length(a)) std::swap(a, b);
  if (prevails(a, b)) return a;
  return prevails(b, a) ? b : broadcast_size(a, b);
}

/// `tensor` in `shape`, where each of its sizes turns out to be the same or 1.
Tensor repeat_if_one(const Tensor& tensor, const Shape& shape, std::string_view role) {
  const Shape& own = tensor.shape();
  const std::string message = fmt::format("{} must have the shape {}, or 1 in places, not {}", role,
                                          to_string(shape), type_of(tensor));
  const Tensor repeated = compute("repeated", shape, [&](Point at) {
    std::optional<size_t> last;  // Vectors run along this axis, so it keeps an affine index.
    for (size_t i = 0; i < shape.size(); ++i) {
      if (shape[i] != 1) last = i;
    }
    // The check on sizes rules out an empty operand, but the reads must be provably in range.
    Expr has_rows = true;
    for (size_t i = 0; i < shape.size(); ++i) {
      if (own[i] == shape[i] || i == last) continue;
      has_rows = has_rows && own[i] >= 1;
      at[i] = min(at[i], own[i] - 1);
    }
    const Expr zero = constant(tensor.type(), 0);
    if (!last) return select(has_rows, tensor(at), zero);
    Point first = at;
    first[*last] = 0;
    const Expr row = select(own[*last] >= shape[*last], tensor(at),
                            select(own[*last] >= 1, tensor(first), zero));
    return select(has_rows, row, zero);
  });
  return with_size_check(repeated, {broadcasts_to(own, shape), message});
}

}  // namespace

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  const size_t rank = std::max(a.size(), b.size());
  Shape result(rank);
  for (size_t back = 1; back <= rank; ++back) {
    const Index left = back <= a.size() ? a[a.size() - back] : 1;
    const Index right = back <= b.size() ? b[b.size() - back] : 1;
    if (left == 1 || right == 1) {
      result[rank - back] = left == 1 ? right : left;
    } else if (certainly_differ(left, right)) {
      refuse(
          "the shapes {} and {} do not broadcast: on axis -{} they have {} and {}; the sizes must "
          "be equal, or one of them 1",
          to_string(a), to_string(b), back, to_string(left), to_string(right));
    } else {
      result[rank - back] = common_size(left, right);
    }
  }
  return result;
}

Expr broadcasts_to(const Shape& shape, const Shape& result) {
  Expr fits = true;
  auto full = result.end() - std::ssize(shape);
  for (const Index& size : shape) fits = fits && (equal(size, Index(1)) || equal(size, *full++));
  return fits;
}

Tensor conform_broadcast(const Tensor& tensor, const Shape& shape, std::string_view role) {
  if (tensor.rank() > std::ssize(shape)) {
    refuse("{} must broadcast to {}, but {} has more axes; reshape it", role, to_string(shape),
           type_of(tensor));
  }
  Shape wanted(shape.end() - tensor.rank(), shape.end());
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (tensor.shape()[i] == 1) wanted[i] = 1;
  }
  const auto may_repeat = [](const Index& size, const Index& full) {
    return size != full && full != 1 && !certainly_differ(size, 1);
  };
  Shape fixed = wanted;
  for (size_t i = 0; i < fixed.size(); ++i) {
    if (may_repeat(tensor.shape()[i], wanted[i])) fixed[i] = tensor.shape()[i];
  }
  Tensor checked = conform(tensor, fixed, role);
  return fixed == wanted ? checked : repeat_if_one(checked, wanted, role);
}

Point broadcast_source(const Shape& shape, const Point& at) {
  Point source(at.end() - std::ssize(shape), at.end());
  for (size_t i = 0; i < source.size(); ++i) {
    if (shape[i] == 1) source[i] = 0;
  }
  return source;
}

Expr read_broadcast(const Tensor& tensor, const Point& at) {
  return tensor(broadcast_source(tensor.shape(), at));
}

Tensor map_elements(std::string name, const Tensor& x, const UnaryFunction& function) {
  return compute(std::move(name), x.shape(), [&](const Point& at) { return function(x(at)); });
}

Tensor map_floats(std::string name, const Tensor& x, const UnaryFunction& function) {
  expect_float(x, "the input");
  return map_elements(std::move(name), x,
                      [&](const Expr& value) { return cast(x.type(), function(widen(value))); });
}

Tensor zip_elements(std::string name, const Tensor& a, const Tensor& b,
                    const BinaryFunction& function) {
  expect_type(b, a.type(), "the second operand, like the first,");
  return zip_elements(std::move(name), {a, b},
                      [&](const std::vector<Expr>& pair) { return function(pair[0], pair[1]); });
}

Tensor zip_elements(std::string name, const std::vector<Tensor>& operands,
                    const NaryFunction& function) {
  Shape shape;
  for (const Tensor& operand : operands) shape = broadcast_shapes(shape, operand.shape());
  const auto fitted = map_each(operands, [&](const Tensor& operand) {
    return conform_broadcast(operand, shape, "an operand");
  });
  return compute(std::move(name), shape, [&](const Point& at) {
    return function(map_each(fitted, [&](const Tensor& x) { return read_broadcast(x, at); }));
  });
}

}  // namespace tilewright::ops
