#include "te/ops/operands.h"

#include <algorithm>
#include <numeric>

#include "ir/error.h"
#include "ir/printer.h"
#include "ir/prove.h"

namespace tilewright::ops {

std::string type_of(const Tensor& tensor) { return describe_type(tensor.type(), tensor.shape()); }

std::string list_text(const std::vector<int64_t>& values) {
  return "[" + join(map_each(values, [](int64_t value) { return std::to_string(value); })) + "]";
}

void expect_rank(const Tensor& tensor, int rank, std::string_view role) {
  if (tensor.rank() == rank) return;
  refuse("{} must have rank {}, not {}; reshape it", role, rank, type_of(tensor));
}

void expect_least_rank(const Tensor& tensor, int rank, std::string_view role) {
  if (tensor.rank() >= rank) return;
  refuse("{} must have rank {} or more, not {}; add the missing axes", role, rank, type_of(tensor));
}

void expect_float(const Tensor& tensor, std::string_view role) {
  if (is_float(tensor.type())) return;
  refuse("{} must hold floats, not {}; cast it to f32", role, type_of(tensor));
}

void expect_type(const Tensor& tensor, DType type, std::string_view role) {
  if (tensor.type() == type) return;
  refuse("{} must hold {}, not {}; cast it", role, to_string(type), type_of(tensor));
}

int resolve_axis(int64_t axis, int rank) {
  if (rank == 0) refuse("a tensor of rank 0 has no axis {}; give it one first", axis);
  if (axis < -rank || axis >= rank) {
    refuse("a tensor of rank {} has no axis {}; use one from {} to {}", rank, axis, -rank,
           rank - 1);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Axes resolve_axes(const Axes& axes, int rank) {
  Axes resolved;
  for (const int64_t axis : axes) {
    const int position = resolve_axis(axis, rank);
    if (contains(resolved, position)) {
      refuse("the axes {} name axis {} twice; list each once", list_text(axes), position);
    }
    resolved.push_back(position);
  }
  return resolved;
}

Axes axis_range(int first, int end) {
  Axes axes(std::max(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Expr within_reach(const Expr& value) {
  return min(max(as_i64(value), -kBeyondAnyAxis), kBeyondAnyAxis);
}

bool depends_on_data(const Expr& value) { return to_index(value).has_loads(); }

bool certainly_differ(const Index& a, const Index& b) {
  return prove_at_most(a + 1, b) || prove_at_most(b + 1, a);
}

Expr guarded(const Expr& condition, const Expr& value, std::string message) {
  return select(condition, value,
                require(condition, constant(value.type(), 0), std::move(message)));
}

Tensor compute_checked(std::string name, const Shape& shape, const SizeCheck& check,
                       const std::function<Expr(const Point&)>& value) {
  const auto element = [&](const Point& at) {
    return guarded(check.condition, value(at), check.message);
  };
  return with_size_check(compute(std::move(name), shape, element), check);
}

Tensor conform(const Tensor& tensor, const Shape& shape, std::string_view role) {
  if (tensor.shape() == shape) return tensor;
  const std::string message =
      fmt::format("{} must have the shape {}, not {}", role, to_string(shape), type_of(tensor));
  const auto can_agree = [](const Index& a, const Index& b) { return !certainly_differ(a, b); };
  if (!std::ranges::equal(tensor.shape(), shape, can_agree)) {
    refuse("{}; check that the operands belong together", message);
  }
  Expr agrees = true;
  for (size_t i = 0; i < shape.size(); ++i) agrees = agrees && equal(tensor.shape()[i], shape[i]);
  return compute_checked("checked", shape, {agrees, message},
                         [&](const Point& at) { return tensor(at); });
}

DType working_type(DType type) { return is_half(type) ? DType::F32 : type; }

Expr widen(const Expr& value) { return cast(working_type(value.type()), value); }

}  // namespace tilewright::ops
