#include "tests/te/functions.h"

#include <fmt/format.h>

#include <cstdlib>
#include <random>

#include "te/autodiff/gradients.h"
#include "te/interpreter.h"
#include "te/ops/ops.h"

namespace tilewright {
namespace {

using Axes = std::vector<Var>;

class RandomFunction {
 public:
  explicit RandomFunction(uint64_t seed) : random_(seed), function_{fmt::format("seed {}", seed)} {}

  TestFunction make() && {
    tensors_.push_back(function_.input({size_}));
    for (int i = 0; i < 2; ++i) tensors_.push_back(function_.input(shape()));
    picks_ = function_.input({4}, DType::I64, 5);
    for (int64_t count = 1 + below(3); count > 0; --count) tensors_.push_back(stage());
    function_.outputs = {tensors_.back(), pick(tensors_)};
    return std::move(function_);
  }

 private:
  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  template <typename T>
  T pick(const std::vector<T>& choices) {
    return choices[below(std::ssize(choices))];
  }

  Index extent() { return below(5) == 0 ? Index(size_) : Index(1 + below(6)); }

  Shape shape() {
    Shape result(below(8) == 0 ? 0 : 1 + below(2));
    for (Index& size : result) size = extent();
    return result;
  }

  Index index(const Axes& axes) {
    if (axes.empty()) return below(2);
    Index a = pick(axes);
    const Var b = pick(axes);
    const int64_t number = 1 + below(3);
    const int64_t other = 1 + below(3);
    switch (below(14)) {
      case 0: return a * number + Index(b) * other - below(3);
      case 1: return a + b - below(2);
      case 2: return a * number - Index(b) * other + 2;
      case 3: return b.extent() - 1 - b;
      case 4: return a * b.extent() + b;
      case 5: return floor_div(a + other, number + 1);
      case 6: return floor_mod(a + other, number + 1);
      case 7: return floor_div(a + b, 2) + floor_mod(b, 2);
      case 8: return min(a, number);
      case 9: return to_index((*picks_)(floor_mod(a, 4)));
      case 10: return a + b + pick(axes);
      default: return a;
    }
  }

  Expr read(const Axes& axes) {
    const Tensor tensor = pick(tensors_);
    std::vector<Index> at;
    Expr is_inside = true;
    for (const Index& size : tensor.shape()) {
      is_inside = is_inside && in_range(at.emplace_back(index(axes)), size);
    }
    return select(is_inside, tensor(at), constant(DType::F64, 0.1 * (below(4) - 1.5)));
  }

  /// Each function gets operands from where it is smooth and of moderate size.
  Expr value(const Axes& axes, int depth) {
    if (depth == 0) return read(axes);
    const Expr a = value(axes, depth - 1);
    const Expr b = value(axes, static_cast<int>(below(depth)));
    const Expr positive = a * a + 0.5;
    switch (below(22)) {
      case 0: return a + b;
      case 1: return -a - b;
      case 2: return b / positive;
      case 3: return min(a, b + 0.013);
      case 4: return max(a, 0.07) * abs(b - 0.03);
      case 5: return fma(a, b, a);
      case 6: return sqrt(positive) + log(positive);
      case 7: return exp(sin(a)) * expm1(cos(b));
      case 8: return log1p(positive) * atan(b);
      case 9: return pow(positive, tanh(b));
      case 10: return sigmoid(a) + erf(b);
      case 11: return fmod(b * 3, positive);
      case 12: return a * (floor(b + 0.01) + ceil(a + 0.01) + round(a + 0.01) + trunc(b + 0.01));
      case 13: return select(a > 0.11, log(a), a * b);
      case 14: return select(index(axes) <= 1, a, b) * a;
      case 15: return require(positive > 0, a, "a square is negative") * b;
      case 16:
      case 17: return reduction(axes, depth - 1);
      default: return a * b;
    }
  }

  Expr reduction(Axes axes, int depth) {
    Axes reduced = {Var("r", extent())};
    if (below(3) == 0) reduced.emplace_back("s", 1 + below(3));
    append(axes, reduced);
    const Expr each = value(axes, depth);
    switch (below(6)) {
      case 0: return product(reduced, cos(each));
      case 1: return minimum(reduced, each);
      case 2: return maximum(reduced, each);
      default: return sum(reduced, each);
    }
  }

  Tensor stage() {
    const std::string name = fmt::format("t{}", tensors_.size());
    const Axes axes = make_axes(shape());
    const int64_t kind = below(6);
    if (kind == 0 && !axes.empty()) return scattered(name, axes);
    return compute(name, axes, kind <= 2 ? reduction(axes, 1) : value(axes, 2));
  }

  /// The first axis is the one that is scattered along.
  Tensor scattered(const std::string& name, const Axes& axes) {
    const Var step("r", extent());
    Axes loops = axes;
    loops[0] = step;
    std::vector<Index> targets = as_indices(axes);
    targets[0] = index({step});
    const Expr initial = read(axes);
    const Expr update = sin(read(loops));
    const auto combine = pick<std::optional<Op>>({Op::Add, Op::Mul, Op::Min, Op::Max, {}});
    const Expr condition = in_range(targets[0], axes[0].extent());
    if (targets[0] == axes[0]) return compute(name, axes, initial);
    return scatter(name, {axes, {step}, initial, condition, update, targets, combine});
  }

  std::mt19937_64 random_;
  TestFunction function_;
  Var size_ = Var::size("n", 1 + below(4));
  std::vector<Tensor> tensors_;
  std::optional<Tensor> picks_;
};

TestFunction of(std::string name, const std::function<Tensor(TestFunction&)>& body) {
  TestFunction function{std::move(name)};
  function.outputs = {body(function)};
  return function;
}

TestFunction of_one(std::string name, const Shape& shape,
                    const std::function<Tensor(const Tensor&)>& body) {
  return of(std::move(name), [&](TestFunction& f) { return body(f.input(shape)); });
}

TestFunction recurrent(const std::string& name, const auto& layer, int gates, const Index& steps) {
  return of(name, [&](TestFunction& f) {
    ops::RecurrentOperands operands{f.input({steps, 2, 2}),
                                    f.input({2, gates * 2, 2}),
                                    f.input({2, gates * 2, 2}),
                                    f.input({2, gates * 4}),
                                    std::nullopt,
                                    f.input({2, 2, 2})};
    if (steps.is_constant()) operands.lengths = f.input({2}, DType::I32, steps.value() + 1);
    return layer(operands, {ops::Direction::Both}).front();
  });
}

TestFunction convolution(const std::string& name, const Shape& image, const Shape& filters,
                         const ops::Window& window, int64_t groups = 1) {
  return of("conv_" + name, [&](TestFunction& f) {
    const Tensor x = f.input(image);
    const Tensor weights = f.input(filters);
    return ops::conv(x, weights, f.input({filters[0]}), window, groups);
  });
}

}  // namespace

Tensor TestFunction::input(const Shape& shape, DType type, int64_t integer_limit) {
  arguments.push_back(random_array(type, map_each(shape, estimate), inputs.size(), integer_limit));
  return inputs.emplace_back(placeholder(fmt::format("x{}", inputs.size()), type, shape));
}

Tensor TestFunction::input(const Array& values) {
  const Tensor tensor = input(values.shape(), values.type());
  arguments.back() = values;
  return tensor;
}

TestFunction TestFunction::backward() const {
  TestFunction result{name, inputs, arguments};
  std::vector<Tensor> floats = inputs;
  std::erase_if(floats, [](const Tensor& tensor) { return !is_float(tensor.type()); });
  const auto seed_of = [&](const Tensor& y) { return result.input(y.shape(), y.type()); };
  result.outputs = gradients(outputs, map_each(outputs, seed_of), floats);
  return result;
}

std::vector<Array> TestFunction::interpreted() const {
  return interpret(collect(outputs, inputs), arguments);
}

TestFunction random_function(uint64_t seed) { return RandomFunction(seed).make(); }

uint64_t function_count(uint64_t usual) {
  const char* effort = std::getenv("TILEWRIGHT_TEST_EFFORT");
  return usual * (effort != nullptr ? std::stoull(effort) : 1);
}

std::vector<TestFunction> operator_functions(int64_t batch, int64_t height, int64_t width) {
  using namespace ops;
  using X = const Tensor&;
  const Var n = Var::size("n", batch);
  const Var h = Var::size("h", height);
  const Var w = Var::size("w", width);
  const std::vector<int64_t> ones = {1, 1, 1, 1};
  const Window halving{.strides = {2, 2}, .pads = ones};
  return {
      convolution("plain", {2, 3, 5, 6}, {4, 3, 3, 2}, {}),
      convolution("padded", {1, 2, 5, 5}, {3, 2, 3, 3}, {.pads = {1, 2, 0, 1}}),
      convolution("strided", {2, 2, 6, 7}, {3, 2, 3, 3}, halving),
      convolution("strided_1x1", {1, 3, 5, 6}, {2, 3, 1, 1}, halving),
      convolution("patches", {1, 2, 7, 6}, {3, 2, 3, 2}, {.strides = {3, 2}}),
      convolution("dilated", {1, 2, 9, 12}, {2, 2, 3, 3},
                  {.strides = {2, 3}, .pads = {2, 1, 2, 0}, .dilations = {2, 2}}),
      convolution("grouped", {1, 4, 5, 5}, {6, 2, 3, 3}, halving, 2),
      convolution("depthwise", {1, 3, 5, 5}, {3, 1, 3, 3}, {.pads = ones}, 3),
      convolution("large_kernel", {1, 2, 2, 2}, {2, 2, 5, 5}, {.pads = {2, 2, 2, 2}}),
      convolution("long_stride", {1, 1, 400}, {2, 1, 18}, {.strides = {17}}),
      convolution("volume", {1, 1, 5, 5, 5}, {2, 1, 3, 3, 3}, {.strides = {2, 2, 2}}),
      convolution("symbolic", {n, 2, h, w}, {2, 2, 3, 3}, halving),
      convolution("symbolic_same", {n, 2, h, w}, {2, 2, 3, 3},
                  {.strides = {2, 1}, .auto_pad = AutoPad::SameUpper}),
      of_one("max_pool", {1, 2, 6, 7}, [&](X x) { return max_pool(x, {3, 3}, halving); }),
      of_one("average_pool", {n, 2, h, 5}, [&](X x) { return average_pool(x, {3, 3}, halving); }),
      of_one("lp_pool", {1, 2, 4, 4}, [](X x) { return lp_pool(x, {2, 2}, {.strides = {2, 2}}); }),
      of_one("cumulative_product", {3, h},
             [](X x) { return cumulative_product(x, 1, {true, true}); }),
      of_one("top_k", {n, 7}, [](X x) { return top_k(x, 3).values; }),
      recurrent("rnn", rnn, 1, h),
      recurrent("gru", gru, 3, 3),
      recurrent("lstm", lstm, 4, 3),
      of_one("global_pool", {n, 3, h, w}, global_average_pool),
      of("matmul",
         [&](TestFunction& f) { return matmul(f.input({n, 1, 3, w}), f.input({2, w, 4})); }),
      of_one("square", {4, 4}, [](X x) { return matmul(x, x); }),
      of_one("softmax", {n, w, 3}, [](X x) { return softmax(x, {1}); }),
      of_one("log_softmax", {3, 5}, [](X x) { return log_softmax(x, {-1}); }),
      of("layer_norm",
         [&](TestFunction& f) {
           return layer_norm(f.input({n, 5}), f.input({5}), {}, -1, 1e-5).result;
         }),
      of("group_norm",
         [](TestFunction& f) {
           const Tensor scale = f.input({4});
           return group_norm(f.input({2, 4, 3}), scale, scale, 2, 1e-5);
         }),
      of_one("lrn", {1, 5, 2}, [](X x) { return lrn(x, 3, 0.5, 0.75, 1); }),
      of("take",
         [&](TestFunction& f) {
           const Tensor rows =
               f.input(Array::of_integers(DType::I32, {2, 3}, {1, -3, 1, 0, -1, 1}));
           return take(f.input({2, 4, w}), rows, 1);
         }),
      of_one("slice", {7, h}, [](X x) { return slice(x, {{0, 5, 0, -2}, {1, 1, 100, 3}}); }),
      of_one("concat", {h, 3}, [](X x) { return concat({x, ops::exp(x), x}, 0); }),
      of_one("reshape", {4, 6, 2}, [](X x) { return reshape(x, {3, 16}); }),
      of_one("reshape_symbolic", {h, w, 4}, [&](X x) { return reshape(x, {Index(w) * 2, h, 2}); }),
      of_one("tile", {w, 3}, [](X x) { return tile(x, {2, 3}); }),
      of_one("space_to_depth", {1, 3, 4, 6}, [](X x) { return space_to_depth(x, 2); }),
      of_one("depth_to_space", {1, 8, 2, 3},
             [](X x) { return depth_to_space(x, 2, BlockOrder::BlockMajor); }),
      of_one("reflect", {4, 5}, [](X x) { return pad(x, {1, 2, 3, 1}, PadMode::Reflect, {}); }),
      of_one("wrap", {4, 5}, [](X x) { return pad(x, {1, 2, 3, 1}, PadMode::Wrap, {}); }),
  };
}

}  // namespace tilewright
