#include "tests/halide/random_program.h"

#include <algorithm>
#include <cmath>

#include "te/interpreter.h"
#include "te/tensor.h"

namespace tilewright {
namespace {

/// Each step reads the matrix `x` and returns the next one.
class Chain {
 public:
  explicit Chain(Dice& dice) : dice_(dice) {}

  Sample grow() {
    using Step = Tensor (Chain::*)(const Tensor&);
    const std::vector<Step> steps{&Chain::elementwise, &Chain::stencil,  &Chain::pool,
                                  &Chain::normalize,   &Chain::contract, &Chain::contract,
                                  &Chain::gather,      &Chain::reshape,  &Chain::convert};
    Tensor x = input(some_type(), {some_size(), some_size()});
    for (int64_t left = 1 + dice_.below(5); left > 0; --left) {
      history_.push_back(x);
      x = keep_small((this->*dice_.pick(steps))(dice_.one_in(5) ? transpose(x) : x));
    }
    return {collect({finish(x)}, inputs_), data_};
  }

 private:
  Tensor elementwise(const Tensor& x) {
    const auto earlier = std::ranges::find(history_, x.shape(), &Tensor::shape);
    const Tensor other = earlier != history_.end() ? *earlier : input(x.type(), x.shape());
    const Tensor row = operand(x.type(), {x.shape()[1]});
    return compute("mapped", x.shape(), [&](const Index& i, const Index& j) {
      return mix(mix(x(i, j), cast(x.type(), other(i, j))), row(j));
    });
  }

  Tensor stencil(const Tensor& x) {
    return compute("stencil", x.shape(), [&](const Index& i, const Index& j) {
      Expr total = x(i, j);
      for (int64_t taps = 1 + dice_.below(3); taps > 0; --taps) {
        total = total + padded(x, {i + dice_.below(3) - 1, j + dice_.below(5) - 2});
      }
      return total;
    });
  }

  Tensor pool(const Tensor& x) {
    const int64_t stride = dice_.among({1, 1, 2});
    const Var r("r", dice_.among({1, 2, 3}));
    const Var s("s", dice_.among({2, 3}));
    const Shape shape{x.shape()[0], ceil_div(x.shape()[1], stride)};
    return compute("pooled", shape, [&](const Index& i, const Index& j) {
      return fold({r, s}, padded(x, {i + r - 1, j * stride + s - 1}));
    });
  }

  Tensor normalize(const Tensor& x) {
    const Var k("k", x.shape()[1]);
    const Tensor rows =
        compute("rows", {x.shape()[0]}, [&](const Index& i) { return fold({k}, x(i, k)); });
    return compute("normalized", x.shape(),
                   [&](const Index& i, const Index& j) { return mix(x(i, j), rows(i)); });
  }

  Tensor contract(const Tensor& x) {
    const Var k("k", x.shape()[1]);
    const Index columns = some_size();
    const Tensor y = dice_.one_in(2) ? operand(x.type(), {k.extent(), columns})
                                     : transpose(operand(x.type(), {columns, k.extent()}));
    return compute("contracted", {x.shape()[0], columns}, [&](const Index& i, const Index& j) {
      return dice_.one_in(3) ? sum({k}, x(i, k) * y(k, j)) : fold({k}, mix(x(i, k), y(k, j)));
    });
  }

  /// Guarded ids may lie past the end, where a select that is not lazy would fail its check.
  Tensor gather(const Tensor& x) {
    const size_t axis = dice_.below(2);
    const bool is_guarded = dice_.one_in(2);
    const int64_t limit = evaluate_shape(x.shape(), sizes_)[axis] * (is_guarded ? 2 : 1);
    Shape shape = x.shape();
    shape[axis] = some_size();
    const Tensor ids = input(dice_.one_in(2) ? DType::I32 : DType::U64, {shape[axis]}, limit);
    return compute("gathered", shape, [&](std::vector<Index> at) {
      const Expr id = cast(DType::I64, ids(at[axis]));
      at[axis] = to_index(id);
      return is_guarded ? select(id < Expr(x.shape()[axis]), x(at), 1) : x(at);
    });
  }

  Tensor reshape(const Tensor& x) {
    const Shape shape{x.shape()[1], x.shape()[0]};
    const bool is_reversed = dice_.one_in(2);
    return compute("reshaped", shape, [&](const std::vector<Index>& at) {
      const Index position = ravel(at, shape);
      return x(unravel(is_reversed ? element_count(shape) - 1 - position : position, x.shape()));
    });
  }

  Tensor convert(const Tensor& x) {
    return compute("converted", x.shape(),
                   [&](const std::vector<Index>& at) { return cast(some_type(), x(at)); });
  }

  Tensor finish(const Tensor& x) {
    const Var r("r", x.shape()[0]);
    const Var k("k", x.shape()[1]);
    switch (dice_.below(6)) {
      case 0: return compute("total", std::vector<Var>{}, fold({r, k}, x(r, k)));
      case 1: return compute("columns", {k}, fold({r}, x(r, k)));
      case 2: return compute("nearest", {r}, argmin({k}, x(r, k)));
      case 3: {
        const Op op = dice_.pick(std::vector{Op::Tanh, Op::Sigmoid, Op::Erf, Op::Atan});
        return compute("squashed", {r, k}, operate(op, {cast(DType::F32, x(r, k)) / 8}));
      }
      default: return x;
    }
  }

  static Tensor transpose(const Tensor& x) {
    return compute("transposed", {x.shape()[1], x.shape()[0]},
                   [&](const Index& i, const Index& j) { return x(j, i); });
  }

  Tensor keep_small(const Tensor& x) {
    if (!is_float(x.type())) return x;
    const std::vector<double> values = interpret(collect({x}, inputs_), data_).front().reals();
    if (std::ranges::all_of(values, [](double value) { return std::abs(value) <= 32; })) return x;
    return compute("wrapped", x.shape(),
                   [&](const std::vector<Index>& at) { return x(at) - floor(x(at) / 16) * 16; });
  }

  Expr padded(const Tensor& x, std::vector<Index> at) {
    const Shape& shape = x.shape();
    if (dice_.one_in(2))
      return select(in_range(at[0], shape[0]) && in_range(at[1], shape[1]), x(at), 0);
    for (size_t axis = 0; axis < 2; ++axis)
      at[axis] = max(min(at[axis], shape[axis] - 1), Index(0));
    return x(at);
  }

  Expr mix(const Expr& a, const Expr& b) {
    if (dice_.one_in(6)) return abs(a - b);
    if (dice_.one_in(6)) return select(a < b, a + 1, b);
    std::vector ops{Op::Add, Op::Sub, Op::Mul, Op::Min, Op::Max};
    if (is_integer(a.type())) append(ops, std::vector{Op::Div, Op::Mod, Op::Xor});
    return operate(dice_.pick(ops), {a, b});
  }

  Expr fold(const std::vector<Var>& axes, const Expr& value) {
    const Tie tie = dice_.one_in(2) ? Tie::First : Tie::Last;
    switch (dice_.below(7)) {
      case 0: return minimum(axes, value);
      case 1: return maximum(axes, value);
      case 2: return cast(value.type(), argmin(axes, value, tie));
      case 3: return cast(value.type(), argmax(axes, value, tie));
      case 4: return is_integer(value.type()) ? product(axes, value | 1) : sum(axes, value);
      default: return sum(axes, value);
    }
  }

  DType some_type() {
    using enum DType;
    return dice_.pick(std::vector{F32, F32, F32, F32, F64, F16, BF16, I8, U8, I16, I32, U32, I64});
  }

  Index some_size() {
    const int64_t size = dice_.among({1, 2, 3, 7, 8, 13, 15, 16, 17, 31, 33, 48, 67});
    if (!dice_.one_in(5)) return size;
    const Var symbol = Var::size("size", dice_.among({1, 5, 40}));
    sizes_.emplace(symbol, size);
    return symbol;
  }

  Array whole_numbers(DType type, const Shape& shape, int64_t low, int64_t limit) {
    Array data(type, evaluate_shape(shape, sizes_));
    for (int64_t i = 0; i < data.size(); ++i) {
      data.set(i, Scalar::from_integer(type, low + dice_.below(limit - low)));
    }
    return data;
  }

  Tensor input(DType type, const Shape& shape, std::optional<int64_t> id_limit = std::nullopt) {
    data_.push_back(whole_numbers(type, shape, id_limit ? 0 : -4, id_limit.value_or(5)));
    return inputs_.emplace_back(placeholder("x" + std::to_string(inputs_.size()), type, shape));
  }

  Tensor operand(DType type, const Shape& shape) {
    if (!is_static(shape) || dice_.one_in(2)) return input(type, shape);
    return constant_tensor("weights", whole_numbers(type, shape, -4, 5));
  }

  Dice& dice_;
  std::vector<Tensor> inputs_;
  std::vector<Array> data_;
  std::vector<Tensor> history_;
  SizeValues sizes_;
};

}  // namespace

Sample random_program(Dice& dice) { return Chain(dice).grow(); }

}  // namespace tilewright
