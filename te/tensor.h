// Writing tensor expressions.
//
//   const Tensor a = placeholder("a", DType::F32, {m, k});
//   const Tensor b = placeholder("b", DType::F32, {k, n});
//   const Var r("r", k);
//   const Tensor c = compute("c", {m, n}, [&](Index i, Index j) {
//     return max(sum({r}, a(i, r) * b(r, j)), 0);
//   });
//   const Program program = collect({c});
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "ir/expr.h"
#include "te/stage.h"

namespace tilewright {

/// Passes and listings go through every axis of a tensor, so larger ranks are refused.
constexpr int kMaxRank = 16;

/// A handle that keeps alive everything needed to compute its tensor.
class Tensor {
 public:
  explicit Tensor(Buffer buffer) : buffer_(std::move(buffer)) {}

  [[nodiscard]] const Buffer& buffer() const { return buffer_; }
  [[nodiscard]] const std::string& name() const { return buffer_.name(); }
  [[nodiscard]] DType type() const { return buffer_.type(); }
  [[nodiscard]] const Shape& shape() const { return buffer_.shape(); }
  [[nodiscard]] int rank() const { return buffer_.rank(); }

  /// An element. An index may be any integer expression, such as an element of another tensor.
  Expr operator()(std::vector<Index> indices) const { return load(buffer_, std::move(indices)); }

  template <typename... Indices>
    requires((std::convertible_to<Indices, Index> || std::same_as<Indices, Expr>) && ...)
  Expr operator()(const Indices&... indices) const {
    return load(buffer_, {as_index(indices)...});
  }

 private:
  template <typename Value>
  static Index as_index(const Value& value) {
    if constexpr (std::same_as<Value, Expr>) {
      return to_index(value);
    } else {
      return value;
    }
  }

  Buffer buffer_;
};

Tensor placeholder(std::string name, DType type, Shape shape);
Tensor constant_tensor(std::string name, Array data);

/// tensor[axes] = value. A read that provably leaves its tensor is refused, and one that cannot be
/// proved either way is checked at run time.
Tensor compute(std::string name, const std::vector<Var>& axes, const Expr& value);

/// See Scatter in te/stage.h. Reads and targets are checked as `compute` checks reads, given the
/// condition.
Tensor scatter(std::string name, Scatter definition);

/// A state that is carried along the axis at position `step`. `next` gets the state before each
/// step, which starts as `initial`, and returns the state after it. Both have all the axes, and so
/// must every tensor in between, each read at its reader's own step.
///
///   const Tensor totals = scan("totals", {t}, 0, 0.0F, [&](const Tensor& previous) {
///     return compute("next", {n}, [&](Index i) { return previous(i) + x(i); });
///   });
Tensor scan(std::string name, const std::vector<Var>& axes, size_t step, const Expr& initial,
            const std::function<Tensor(const Tensor& previous)>& next,
            Order sense = Order::Ascending);

struct ScanState {
  std::string name;
  Expr initial;
};

/// The same for several states, which have one shape and may differ in type. A state that nothing
/// reads afterwards, or only at the last step, is stored for two steps and no more.
std::vector<Tensor> scan(
    const std::vector<ScanState>& states, const std::vector<Var>& axes, size_t step,
    const std::function<std::vector<Tensor>(const std::vector<Tensor>& previous)>& next,
    Order sense = Order::Ascending);

/// See Sort in te/stage.h. Where there is room for more than all the candidates, their count fills
/// the rest.
Tensor sort(std::string name, Sort definition);

/// A size that data decides: the integer `value`, which uses no axis. A small stage computes it
/// before anything that uses it runs, and from there on it is a symbolic size like any other. A
/// negative value makes the call fail. Schedules are chosen for the `estimated` value.
///
///   const Index kept = size_from("kept", min(limit(), Expr(x.shape()[0])));
///   const Tensor head = compute("head", {kept}, [&](Index i) { return x(i); });
Index size_from(std::string name, const Expr& value, int64_t estimated = Var::kDefaultEstimate);
/// The same for a value of either sign, such as a pad or a step. Its magnitude must be below 2^63.
Index signed_size_from(const std::string& name, const Expr& value, int64_t estimated = 0);

/// A tensor like `tensor`, for whose sizes the calls of any program that has it are checked before
/// they compute anything. It takes over the definition, so use it in place of `tensor`. Refuses a
/// check that can never hold.
Tensor with_size_check(const Tensor& tensor, SizeCheck check);

/// Axes named i, j, k and so on.
std::vector<Var> make_axes(const Shape& shape);

namespace detail {

template <size_t>
using AxisIndex = Index;

void check_arity(const std::string& name, size_t rank, size_t arity);

/// Finds how many indices `body` takes by trying one more each time.
template <typename Body, size_t... kAxis>
Expr call_with_axes(const std::string& name, const Body& body, const std::vector<Index>& axes,
                    std::index_sequence<kAxis...> /*positions*/) {
  if constexpr (std::invocable<Body, AxisIndex<kAxis>...>) {
    check_arity(name, axes.size(), sizeof...(kAxis));
    return body(axes[kAxis]...);
  } else {
    static_assert(sizeof...(kAxis) < kMaxRank, "the body must take one Index per axis");
    return call_with_axes(name, body, axes, std::make_index_sequence<sizeof...(kAxis) + 1>());
  }
}

}  // namespace detail

/// `body` takes one Index per axis, or all of them as a vector.
template <typename Body>
  requires(!std::convertible_to<Body, Expr>)
Tensor compute(std::string name, const Shape& shape, const Body& body) {
  const std::vector<Var> axes = make_axes(shape);
  const std::vector<Index> indices = as_indices(axes);
  if constexpr (std::invocable<Body, const std::vector<Index>&>) {
    return compute(std::move(name), axes, body(indices));
  } else {
    const Expr value = detail::call_with_axes(name, body, indices, {});
    return compute(std::move(name), axes, value);
  }
}

/// Reductions may stand anywhere in the value given to `compute`, which makes a stage of each.
/// Sums and products of 16-bit floats accumulate in f32. The extent of a reduced axis may depend on
/// other axes and on data, and is empty where it is negative; see te/ranges.h.
Expr reduce(Reducer reducer, const std::vector<Var>& axes, std::vector<Expr> values);
/// Every member of the reducer's tuple. The stages that are made of them share one pass.
std::vector<Expr> reduce_tuple(Reducer reducer, const std::vector<Var>& axes,
                               const std::vector<Expr>& values);
Expr sum(const std::vector<Var>& axes, const Expr& value);
Expr product(const std::vector<Var>& axes, const Expr& value);
Expr minimum(const std::vector<Var>& axes, const Expr& value);
Expr maximum(const std::vector<Var>& axes, const Expr& value);
/// Of floats. It is NaN over an empty range.
Expr mean(const std::vector<Var>& axes, const Expr& value);
/// Of booleans.
Expr any(const std::vector<Var>& axes, const Expr& value);
Expr all(const std::vector<Var>& axes, const Expr& value);
/// The row-major position among `axes`, as i64.
Expr argmin(const std::vector<Var>& axes, const Expr& value, Tie tie = Tie::First);
Expr argmax(const std::vector<Var>& axes, const Expr& value, Tie tie = Tie::First);

/// The stages that `outputs` need, in an order that can run, after `inputs` in the order given.
/// They include the stages that decide their sizes, and bring their size checks.
/// A tensor whose definition is not at hand, such as one that a Graph returned, gets no stage.
Program collect(const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs = {});

}  // namespace tilewright
