#include "te/ops/dynamic_shapes.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ir/error.h"
#include "ir/prove.h"
#include "te/ops/reshape.h"

namespace tilewright::ops {
namespace {

std::string numbered(const std::string& name, size_t i) { return fmt::format("{}_{}", name, i); }

/// An extent that gives a tensor of this rank no more than about 2^16 elements.
int64_t moderate_extent(size_t rank) {
  return std::min(Var::kDefaultEstimate, int64_t{1} << (16 / std::max<size_t>(rank, 1)));
}

/// Whether `x` is empty whenever `size` is 0.
bool empties(const Index& size, const Tensor& x) {
  const Index count = element_count(x.shape());
  if (const std::optional<Var> symbol = size.as_var())
    return substitute(count, {{*symbol, 0}}) == 0;
  const auto is_zero_too = [&](const Index& own) {
    return prove_non_negative(-own, std::array{-size});
  };
  return floor_mod(count, size) == 0 || std::ranges::any_of(x.shape(), is_zero_too);
}

/// The size that a symbolic entry of the shape stands for, where 0 means `copied`.
///
/// A size that empties the input stays as it is, though: no element is at stake, the exporter meant
/// an empty axis, and each later size of the model would otherwise carry the choice.
Index size_or_copy(const Index& size, const Index& copied, const Tensor& x) {
  if (size.is_constant() || prove_at_most(1, size) || empties(size, x)) return size;
  return max(size, copied * min(1 - size, 1));
}

std::vector<Expr> with_copied_sizes(std::vector<Expr> shape, const Tensor& x) {
  for (int i = 0; i < std::ssize(shape); ++i) {
    if (i >= x.rank() && shape[i].is(0)) {
      refuse("the 0 at position {} of the shape copies an axis that {} lacks; give the size", i,
             type_of(x));
    }
    if (i >= x.rank()) continue;
    shape[i] = shape[i].is(0) || depends_on_data(shape[i])
                   ? choose(equal(shape[i], 0), Expr(x.shape()[i]), shape[i])
                   : size_or_copy(to_index(shape[i]), x.shape()[i], x);
  }
  return shape;
}

/// The shape without its -1. Evaluating a size that data decides checks the whole shape.
std::vector<Expr> completed(std::vector<Expr> shape, const Tensor& x) {
  const Expr count = element_count(x.shape());
  Expr given = Index(1);
  Expr has_open_size = false;
  Expr is_valid = true;
  for (const Expr& size : shape) {
    const Expr is_open = equal(size, -1);
    given = given * choose(is_open, 1, size);
    is_valid = is_valid && size >= -1 && !(is_open && has_open_size);
    has_open_size = has_open_size || is_open;
  }
  Expr total = constant(DType::F64, 1);  // An integer product could wrap round to the count.
  for (Expr& size : shape) {
    size = choose(equal(size, -1), count / given, size);
    total = total * cast(DType::F64, size);
  }
  is_valid = is_valid && equal(total, cast(DType::F64, count));
  const std::string message = fmt::format(
      "the shape does not fit {}; a reshape keeps the element count, and at most one size is -1",
      type_of(x));
  for (Expr& size : shape) {
    if (depends_on_data(size)) size = require(is_valid, size, message);
  }
  return shape;
}

Expr integer_count(const Expr& start, const Expr& limit, const Expr& step) {
  // The distance between two i64 values, and the magnitude of one, always fit in a u64.
  const auto bits = [](const Expr& value) { return cast(DType::U64, as_i64(value)); };
  const Expr rises = step > 0;
  const Expr distance = choose(rises, bits(limit) - bits(start), bits(start) - bits(limit));
  const Expr stride = choose(rises, bits(step), 0 - bits(step));
  return choose(choose(rises, start < limit, limit < start), (distance - 1) / stride + 1, 0);
}

Expr real_count(const Expr& start, const Expr& limit, const Expr& step) {
  const auto wide = [](const Expr& value) { return cast(DType::F64, value); };
  const Expr count = max(ceil((wide(limit) - wide(start)) / wide(step)), 0);
  return require(count <= 0x1p53, cast(DType::I64, count),
                 "the range has no countable length; give finite numbers and a step other than 0");
}

}  // namespace

Shape sizes_from(const std::string& name, const std::vector<Expr>& values,
                 std::optional<int64_t> estimated) {
  Shape sizes;
  for (const Expr& value : values) {
    sizes.push_back(depends_on_data(value)
                        ? size_from(numbered(name, sizes.size()), value,
                                    estimated.value_or(moderate_extent(values.size())))
                        : to_index(value));
  }
  return sizes;
}

std::vector<Index> offsets_from(const std::string& name, const std::vector<Expr>& values) {
  std::vector<Index> offsets;
  offsets.reserve(values.size());
  for (const Expr& value : values) {
    offsets.push_back(depends_on_data(value)
                          ? signed_size_from(numbered(name, offsets.size()), within_reach(value))
                          : to_index(value));
  }
  return offsets;
}

Tensor dynamic_reshape(const Tensor& x, const std::vector<Expr>& shape, bool zero_copies) {
  std::vector<Expr> values = map_each(shape, as_i64);
  if (zero_copies) values = with_copied_sizes(std::move(values), x);
  if (std::ranges::none_of(values, depends_on_data)) return reshape(x, map_each(values, to_index));

  values = completed(std::move(values), x);
  // Typically, the last open size takes all the elements that the known ones leave.
  int64_t rest = estimate(element_count(x.shape()));
  for (const Expr& value : values) {
    if (!depends_on_data(value)) rest = floor_div(rest, estimate(to_index(value)));
  }
  Shape sizes(values.size());
  for (size_t i = sizes.size(); i-- > 0;) {
    sizes[i] = depends_on_data(values[i])
                   ? size_from(numbered("size", i), values[i], std::exchange(rest, 1))
                   : to_index(values[i]);
  }
  return reshape(x, sizes);
}

Tensor dynamic_expand(const Tensor& x, const std::vector<Expr>& shape) {
  Shape sizes;
  for (const Expr& value : map_each(shape, as_i64)) {
    const int64_t axis = x.rank() - std::ssize(shape) + std::ssize(sizes);
    const Index own = axis >= 0 ? x.shape()[axis] : 1;
    const int64_t estimated = own == 1 ? moderate_extent(shape.size()) : estimate(own);
    sizes.push_back(depends_on_data(value)
                        ? size_from(numbered("size", sizes.size()), value, estimated)
                        : to_index(value));
  }
  return expand(x, sizes);
}

Tensor dynamic_range(const Expr& start, const Expr& limit, const Expr& step) {
  const DType type = start.type();
  const Expr count =
      is_float(type) ? real_count(start, limit, step) : integer_count(start, limit, step);
  const Var i("i", size_from("length", require(not_equal(step, 0), count,
                                               "a range with the step 0 never ends; give any "
                                               "other step")));
  const Expr position = cast(working_type(type), Index(i));
  return compute("range", {i}, cast(type, widen(start) + position * widen(step)));
}

}  // namespace tilewright::ops
