#include "te/ops/broadcast.h"

#include <algorithm>

#include "ir/error.h"
#include "ir/formula_size.h"
#include "ir/printer.h"

namespace tilewright::ops {
namespace {

/// Of two sizes that must be equal, the one that says more.
Index simpler(const Index& a, const Index& b) {
  if (a.is_constant() || b.is_constant()) return a.is_constant() ? a : b;
  constexpr int64_t kLong = 1000;
  const auto length = [](const Index& size) {
    return size.as_var() ? 0 : formula_size(size, kLong);
  };
  return length(b) < length(a) ? b : a;
}

/// `tensor` in `shape`, where each of its sizes turns out to be the same or 1.
Tensor repeat_if_one(const Tensor& tensor, const Shape& shape, std::string_view role) {
  const Shape& own = tensor.shape();
  const std::string message = fmt::format("{} must have the shape {}, or 1 in places, not {}", role,
                                          to_string(shape), type_of(tensor));
  return compute("repeated", shape, [&](Point at) {
    Expr fits = true;
    std::optional<size_t> last;  // Vectors run along this axis, so it keeps an affine index.
    for (size_t i = 0; i < shape.size(); ++i) {
      if (shape[i] != 1) last = i;
    }
    for (size_t i = 0; i < shape.size(); ++i) {
      if (own[i] == shape[i]) continue;
      fits = fits && own[i] >= 1 && (own[i] <= 1 || equal(own[i], shape[i]));
      if (i != last) at[i] = min(at[i], own[i] - 1);
    }
    Point first = at;
    first[*last] = 0;
    const Expr value = select(equal(own[*last], shape[*last]), tensor(at), tensor(first));
    return guarded(fits, value, message);
  });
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
      result[rank - back] = simpler(left, right);
    }
  }
  return result;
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
