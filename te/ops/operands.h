// What the operators share: checks on their operands, and the precision that they compute in.
// A `role` names an operand in messages, as in "the bias".
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "te/tensor.h"

namespace tilewright::ops {

using Axes = std::vector<int64_t>;
/// One index per axis.
using Point = std::vector<Index>;

/// "f32[1, 3]"
std::string type_of(const Tensor& tensor);
/// "[1, -1]"
std::string list_text(const std::vector<int64_t>& values);

void expect_rank(const Tensor& tensor, int rank, std::string_view role);
void expect_least_rank(const Tensor& tensor, int rank, std::string_view role);
void expect_float(const Tensor& tensor, std::string_view role);
void expect_type(const Tensor& tensor, DType type, std::string_view role);

/// The position of an axis that may count from the end.
int resolve_axis(int64_t axis, int rank);
/// The same for several, in the order given. Refuses a repeated one.
Axes resolve_axes(const Axes& axes, int rank);
/// first, first + 1, ..., end - 1
Axes axis_range(int first, int end);

/// No axis is this long. Exporters write "to the end" as the largest i64, which would overflow.
constexpr int64_t kBeyondAnyAxis = int64_t{1} << 48;
/// An integer as an i64, clamped to that either way, so that sums with sizes cannot overflow.
Expr within_reach(const Expr& value);
/// Whether constants and symbolic sizes leave an integer value open.
bool depends_on_data(const Expr& value);

/// Whether two sizes differ whatever values their symbols take.
bool certainly_differ(const Index& a, const Index& b);

/// `value`, whose reads may rely on `condition`. Where that is false, the call fails.
Expr guarded(const Expr& condition, const Expr& value, std::string message);

/// tensor[at] = value(at), whose reads may rely on `check`. A call whose sizes fail it is refused,
/// even if the tensor is empty or only its shape is used.
Tensor compute_checked(std::string name, const Shape& shape, const SizeCheck& check,
                       const std::function<Expr(const Point&)>& value);

/// `tensor`, known to have `shape`. It is refused if it cannot have, and checked at run time if
/// symbolic sizes decide.
Tensor conform(const Tensor& tensor, const Shape& shape, std::string_view role);

/// Operators of several steps compute 16-bit floats in f32, and round once.
DType working_type(DType type);
Expr widen(const Expr& value);

}  // namespace tilewright::ops
