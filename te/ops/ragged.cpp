#include "te/ops/ragged.h"

#include "ir/error.h"
#include "ir/extents.h"
#include "ir/prove.h"
#include "te/ops/cumulative.h"
#include "te/ops/generate.h"
#include "te/ops/reshape.h"
#include "te/ops/scatter.h"
#include "te/ops/slice.h"

namespace tilewright::ops {
namespace {

/// The columns of `Ragged::views`.
constexpr int kStart = 0;
constexpr int kFields = 1 + (2 * kMaxRank);
int size_field(int axis) { return 1 + (2 * axis); }
int stride_field(int axis) { return 2 + (2 * axis); }

struct View {
  Index start;
  Shape sizes;
  std::vector<Index> strides;

  static View dense(const Index& start, const Shape& shape) {
    View view{start, shape, {}};
    for (auto rest = shape.begin(); rest != shape.end();)
      view.strides.push_back(element_count({++rest, shape.end()}));
    return view;
  }

  [[nodiscard]] Expr field(const Index& column) const {
    Expr value = constant(DType::I64, 0);
    for (int axis = 0; axis < std::ssize(sizes); ++axis) {
      value = choose(equal(column, size_field(axis)), Expr(sizes[axis]),
                     choose(equal(column, stride_field(axis)), Expr(strides[axis]), value));
    }
    return choose(equal(column, kStart), Expr(start), value);
  }
};

Tensor flattened(const Tensor& x) { return reshape(x, {element_count(x.shape())}); }

CommonShape known_shape(const Shape& shape) { return {shape.begin(), shape.end()}; }

const CommonShape& shape_of(const Ragged& list) {
  if (!list.shape) refuse("the sequence is empty; insert a tensor first");
  return *list.shape;
}

/// `position` from the front, where it may be at most `last`.
Index checked_row(const Ragged& list, const Expr& position, const Index& last) {
  const Expr given = within_reach(position);
  const Expr row = choose(given < 0, given + Expr(list.length()), given);
  return size_from("position", require(row >= 0 && row <= Expr(last), row,
                                       "the position is outside the sequence"));
}

Expr element_of(const Ragged& list, const Index& member, const Point& at) {
  Index place = to_index(list.views(member, kStart));
  for (int axis = 0; axis < std::ssize(at); ++axis)
    place = place + at[axis] * to_index(list.views(member, stride_field(axis)));
  return list.elements(place);
}

/// The size that all members must have on `axis`.
Index equal_size(const Ragged& list, int axis) {
  if (const std::optional<Index>& known = shape_of(list)[axis]) return *known;
  const Var member("member", list.length());
  const Expr size = list.views(member, size_field(axis));
  const Expr largest = maximum({member}, size);
  return size_from("size", require(equal(minimum({member}, size), largest), largest,
                                   "the tensors of the sequence differ in shape"));
}

/// For each of the `total` positions of parts that lie end to end, the part that has it.
Tensor owners_of(const Tensor& ends, const Index& total) {
  const Tensor ones = full(ends.shape(), Scalar::from_integer(DType::I64, 1));
  const Tensor zeros = full({total + 1}, Scalar::from_integer(DType::I64, 0));
  return cumulative_sum(scatter_elements(zeros, ends, ones, 0, Op::Add), 0);
}

Tensor joined(const Ragged& list, int64_t given_axis, bool is_new_axis) {
  const int rank = static_cast<int>(shape_of(list).size());
  const int axis = resolve_axis(given_axis, is_new_axis ? rank + 1 : rank);
  Shape shape;
  for (int each = 0; each < rank; ++each)
    shape.push_back(is_new_axis || each != axis ? equal_size(list, each) : 0);
  if (is_new_axis) {
    shape.insert(shape.begin() + axis, list.length());
    return compute("stacked", shape, [&](Point at) {
      const Index member = at[axis];
      at.erase(at.begin() + axis);
      return element_of(list, member, at);
    });
  }
  const Tensor sizes = take(list.views, Index(size_field(axis)), 1);
  const Var member("member", list.length());
  const std::optional<Index>& known = shape_of(list)[axis];
  shape[axis] = known ? *known * list.length() : size_from("total", sum({member}, sizes(member)));
  const Tensor ends = cumulative_sum(sizes, 0);
  const Tensor owners = owners_of(ends, shape[axis]);
  return compute("joined", shape, [&](Point at) {
    const Index owner = to_index(owners(at[axis]));
    at[axis] = at[axis] - to_index(ends(owner) - sizes(owner));
    return element_of(list, owner, at);
  });
}

}  // namespace

std::optional<CommonShape> common_shape(const std::optional<CommonShape>& one,
                                        const std::optional<CommonShape>& other) {
  if (!one || !other) return one ? one : other;
  if (one->size() != other->size()) {
    refuse(
        "a sequence that changes at run time has tensors of the ranks {} and {}; fix the inputs "
        "that its length depends on with --dim or --set",
        one->size(), other->size());
  }
  CommonShape common = *one;
  for (size_t axis = 0; axis < common.size(); ++axis) {
    if (common[axis] != (*other)[axis]) common[axis].reset();
  }
  return common;
}

Ragged ragged_of(DType type, const std::vector<Tensor>& members) {
  std::vector elements{full({0}, Scalar::from_integer(type, 0))};
  std::vector views{full({0, kFields}, Scalar::from_integer(DType::I64, 0))};
  std::optional<CommonShape> shape;
  Index start = 0;
  for (const Tensor& member : members) {
    expect_type(member, type, "each tensor of the sequence");
    const View view = View::dense(start, member.shape());
    views.push_back(compute("view", {1, kFields},
                            [&](const Index&, const Index& column) { return view.field(column); }));
    elements.push_back(flattened(member));
    start = start + element_count(member.shape());
    shape = common_shape(shape, known_shape(member.shape()));
  }
  return {concat(elements, 0), concat(views, 0), shape};
}

Ragged ragged_split(const Tensor& x, int axis, const Tensor& sizes) {
  expect_rank(sizes, 1, "the sizes of the parts");
  expect_indices(sizes);
  const Tensor wide = compute("sizes", sizes.shape(), [&](const Index& part) {
    return require(sizes(part) >= 0, within_reach(sizes(part)), "the size of a part is negative");
  });
  const Tensor starts = cumulative_sum(wide, 0, {.is_exclusive = true});
  const Var each("part", sizes.shape()[0]);
  const Index count = size_from(
      "parts", require(equal(sum({each}, wide(each)), Expr(x.shape()[axis])), Expr(each.extent()),
                       "the sizes of the parts do not add up to that of the axis"));
  const Tensor views =
      compute("views", {count, kFields}, [&](const Index& part, const Index& column) {
        View view = View::dense(0, x.shape());
        view.start = to_index(starts(part)) * view.strides[axis];
        view.sizes[axis] = to_index(wide(part));
        return view.field(column);
      });
  CommonShape shape = known_shape(x.shape());
  shape[axis].reset();
  return {flattened(x), views, shape};
}

Ragged ragged_split(const Tensor& x, int axis, const std::optional<Index>& chunk) {
  const Index& whole = x.shape()[axis];
  const Index step = chunk.value_or(1);
  const Tensor views =
      compute_checked("views", {ceil_div(whole, max(step, 1)), kFields},
                      {step >= 1, "the size of the parts must be 1 or more"}, [&](const Point& at) {
                        View view = View::dense(0, x.shape());
                        view.start = at[0] * step * view.strides[axis];
                        view.sizes[axis] = min(step, whole - at[0] * step);
                        if (!chunk) {
                          view.sizes.erase(view.sizes.begin() + axis);
                          view.strides.erase(view.strides.begin() + axis);
                        }
                        return view.field(at[1]);
                      });
  CommonShape shape = known_shape(x.shape());
  shape[axis] = step == 1 || floor_mod(whole, max(step, 1)) == 0 ? chunk : std::nullopt;
  if (!chunk) shape.erase(shape.begin() + axis);
  return {flattened(x), views, shape};
}

Tensor ragged_at(const Ragged& list, const Expr& position) {
  const Index member = checked_row(list, position, list.length() - 1);
  Shape shape;
  for (const std::optional<Index>& known : shape_of(list)) {
    const int axis = static_cast<int>(shape.size());
    shape.push_back(known ? *known : size_from("size", list.views(member, size_field(axis))));
  }
  return compute("member", shape, [&](const Point& at) { return element_of(list, member, at); });
}

Ragged ragged_insert(const Ragged& list, const Tensor& member, const Expr& position) {
  expect_type(member, list.elements.type(), "each tensor of the sequence");
  const bool is_last = position == Expr(list.length());
  const Index row = is_last ? list.length() : checked_row(list, position, list.length());
  const View view = View::dense(list.elements.shape()[0], member.shape());
  const Tensor views =
      compute("views", {list.length() + 1, kFields}, [&](const Index& i, const Index& column) {
        return select(i < row, list.views(i, column),
                      select(i > row, list.views(i - 1, column), view.field(column)));
      });
  return {concat({list.elements, flattened(member)}, 0), views,
          common_shape(list.shape, known_shape(member.shape()))};
}

Ragged ragged_erase(const Ragged& list, const Expr& position) {
  const Index row = checked_row(list, position, list.length() - 1);
  const Tensor views = compute_checked(
      "views", {max(list.length() - 1, 0), kFields}, {list.length() >= 1, "the sequence is empty"},
      [&](const Point& at) {
        return select(at[0] < row, list.views(at[0], at[1]), list.views(at[0] + 1, at[1]));
      });
  return {list.elements, views, list.shape};
}

Tensor ragged_concat(const Ragged& list, int64_t axis, bool is_new_axis) {
  return with_size_check(joined(list, axis, is_new_axis),
                         {list.length() >= 1, "the sequence is empty"});
}

}  // namespace tilewright::ops
