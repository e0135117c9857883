// The export keeps our meaning where Halide's own differs.
#include <gmock/gmock.h>

#include <limits>

#include "codegen/halide/halide_kernel.h"
#include "ir/error.h"
#include "te/interpreter.h"
#include "te/tensor.h"
#include "tests/halide/agreement.h"

namespace tilewright {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

std::vector<DType> all_types() {
  std::vector<DType> types;
  for (int i = 0; i <= static_cast<int>(DType::Bool); ++i) types.push_back(static_cast<DType>(i));
  return types;
}

Array extremes(DType type) {
  std::vector<Scalar> values{Scalar::lowest(type), Scalar::highest(type)};
  for (const int64_t number : {0, 1, -1, 2, -2, -7, 7, 8, 31, 64, 100}) {
    values.push_back(Scalar::from_integer(type, number));
  }
  for (const double number : {-0.0, 0.5, -2.5, 1e-40, 3e9, -1e19, kNan}) {
    values.push_back(Scalar::from_real(type, number));
  }
  Array data(type, {std::ssize(values)});
  for (int64_t i = 0; i < data.size(); ++i) data.set(i, values[i]);
  return data;
}

std::vector<Expr> operands_for(Op op, const Expr& x, const Expr& y) {
  if (op == Op::Fma) return {x, y, x};
  if (op == Op::Choose || op == Op::Select) return {x < y, x, y};
  const bool is_unary = op == Op::Neg || op == Op::Abs || op == Op::Not ||
                        (op >= Op::Sqrt && op != Op::Pow && op != Op::Atan2 && op != Op::Fmod);
  return is_unary ? std::vector{y} : std::vector{x, y};
}

/// The operations from `first` to `last` that the type has.
std::vector<Expr> operations(Op first, Op last, const Expr& x, const Expr& y) {
  std::vector<Expr> results;
  for (int number = static_cast<int>(first); number <= static_cast<int>(last); ++number) {
    const auto op = static_cast<Op>(number);
    if (op >= Op::Cast && op <= Op::DotBf16) continue;  // Words come only from graph passes.
    try {
      results.push_back(operate(op, operands_for(op, x, y)));
    } catch (const UserError&) {
      continue;
    }
  }
  return results;
}

/// The floats among `values` as the rows of one f64 tensor, and the rest as those of an i64 one.
/// Halide takes long over each output.
std::vector<Tensor> stack(const std::vector<Expr>& values, const std::vector<Var>& axes) {
  std::vector<Tensor> tables;
  for (const DType wide : {DType::F64, DType::I64}) {
    const Var row("row", std::ssize(values));
    Expr table = constant(wide, 0);
    for (size_t i = 0; i < values.size(); ++i) {
      if (is_float(values[i].type()) != is_float(wide)) continue;
      const Tensor result = compute("row" + std::to_string(i), axes, values[i]);
      table = select(equal(Index(row), Index(i)), cast(wide, result(as_indices(axes))), table);
    }
    tables.push_back(compute("table", {row, axes[0], axes[1]}, table));
  }
  return tables;
}

/// Evaluates what `make` returns on all pairs from `data`.
template <typename Make>
testing::AssertionResult agrees_on_pairs(const Array& data, HalideFloats floats, double tolerance,
                                         const Make& make) {
  const Tensor a = placeholder("a", data.type(), data.shape());
  const std::vector<Var> at = make_axes({data.size(), data.size()});
  const Program program = collect(stack(make(a(at[0]), a(at[1])), at));
  return agree(program, run_with_halide(program, {data}, {floats}), interpret(program, {data}),
               tolerance);
}

class HalideTypes : public testing::TestWithParam<DType> {};

TEST_P(HalideTypes, KeepEachOperationExactOnExtremes) {
  const auto make = [](const Expr& x, const Expr& y) {
    std::vector<Expr> results = operations(Op::Add, Op::Trunc, x, y);
    for (const DType type : all_types()) {
      results.push_back(cast(type, y));
      if (byte_size(type) == byte_size(y.type())) results.push_back(bitcast(type, y));
    }
    return results;
  };
  EXPECT_TRUE(agrees_on_pairs(extremes(GetParam()), HalideFloats::Exact, 0, make));
}

INSTANTIATE_TEST_SUITE_P(All, HalideTypes, testing::ValuesIn(all_types()),
                         [](const auto& test) { return std::string(to_string(test.param)); });

TEST(HalideExport, HasEveryMathFunction) {
  const auto make = [](const Expr& x, const Expr& y) {
    return operations(Op::Exp, Op::Fmod, x, y);
  };
  for (const DType type : {DType::F32, DType::F64}) {
    EXPECT_TRUE(agrees_on_pairs(extremes(type), HalideFloats::Exact, 1e-6, make));
  }
}

TEST(HalideExport, NativeFloatsAgreeOnOrdinaryNumbers) {
  const auto make = [](const Expr& x, const Expr& y) {
    return operations(Op::Add, Op::Fmod, x, y);
  };
  const Array data = Array::of_reals(DType::F32, {4}, {0.25, 1, 2.5, 7});
  EXPECT_TRUE(agrees_on_pairs(data, HalideFloats::Native, 1e-5, make));
}

TEST(HalideExport, ReducersKeepNanAndTies) {
  const Tensor x = placeholder("x", DType::F32, {3, 4});
  const Var i("i", 3);
  const Var k("k", 4);
  const std::vector<Expr> folds{minimum({k}, x(i, k)), maximum({k}, x(i, k)), argmin({k}, x(i, k)),
                                argmax({k}, x(i, k), Tie::Last), sum({k}, x(i, 0))};
  const Program program =
      collect(map_each(folds, [&](const Expr& fold) { return compute("folded", {i}, fold); }));
  const Array data =
      Array::of_reals(DType::F32, {3, 4}, {2, kNan, 1, kNan, 3, 1, 1, 3, 5, 5, 5, 5});
  EXPECT_TRUE(agree(program, run_with_halide(program, {data}), interpret(program, {data})));
}

TEST(HalideExport, ChecksOnlyTheSideThatASelectPicks) {
  const Tensor table = constant_tensor("table", Array::of_integers(DType::I32, {3}, {10, 20, 30}));
  const Tensor ids = placeholder("ids", DType::I64, {Var::size("n")});
  const Tensor found = compute(
      "found", ids.shape(), [&](const Index& i) { return select(ids(i) < 0, -1, table(ids(i))); });
  HalideKernel kernel(collect({found}), {});
  const Array result = kernel.bind({Array::of_integers(DType::I64, {3}, {2, -5, 0})}).front();
  kernel.run();
  EXPECT_THAT(result.integers(), ElementsAre(30, -1, 10));

  kernel.bind({Array::of_integers(DType::I64, {2}, {1, int64_t{1} << 32})});
  EXPECT_THAT([&] { kernel.run(); },
              ThrowsMessage<UserError>(HasSubstr("an index into 'table' is out of range")));
}

TEST(HalideExport, KeepsIndicesThatPassThrough64Bits) {
  const Tensor x = placeholder("x", DType::I32, {13});
  const Program program = collect({compute("hashed", {100}, [&](const Index& i) {
    return x(floor_mod(floor_div(i * i * 1000000007, 11), 13));
  })});
  const Array data = random_array(DType::I32, {13}, 1, 1000);
  EXPECT_TRUE(agree(program, run_with_halide(program, {data}), interpret(program, {data})));
}

TEST(HalideExport, TakesEmptyTensors) {
  const Array nothing(DType::F32, {0});
  for (const Index& size : {Index(0), Index(Var::size("n"))}) {
    const Tensor x = placeholder("x", DType::F32, {size});
    const Var k("k", size);
    const Tensor largest = compute("largest", std::vector<Var>{}, maximum({k}, x(k)));
    const Program program = collect({largest, compute("negated", {k}, -x(k))}, {x});
    EXPECT_TRUE(agree(program, run_with_halide(program, {nothing}), interpret(program, {nothing})));
  }
}

TEST(HalideExport, PadsAnEmptyTensorOnlyIfItsSizeIsConstant) {
  const auto pad = [](const Index& size) {
    const Tensor x = placeholder("x", DType::F32, {size});
    const Var i("i", size + 2);
    const Program program =
        collect({compute("padded", {i}, select(Index(i) < size, x(i), 7))}, {x});
    return run_with_halide(program, {Array(DType::F32, {0})}).front().reals();
  };
  EXPECT_THAT(pad(0), ElementsAre(7, 7));
  EXPECT_THAT([&] { pad(Var::size("n")); }, ThrowsMessage<UserError>(HasSubstr("buffer x")));
}

TEST(HalideExport, ScattersInOrderAndOnlyWhereTheConditionHolds) {
  const Var count = Var::size("count");
  const Tensor start = placeholder("start", DType::F32, {4, 3});
  const Tensor rows = placeholder("rows", DType::I32, {count});
  const Tensor updates = placeholder("updates", DType::F32, {count, 3});
  const std::vector<Var> axes = make_axes(start.shape());
  const Var n("n", count);
  std::vector<Tensor> results;
  for (const std::optional<Op> combine :
       {{Op::Add}, {Op::Mul}, {Op::Min}, {Op::Max}, std::optional<Op>()}) {
    results.push_back(scatter("y", {axes,
                                    {n},
                                    start(as_indices(axes)),
                                    rows(n) >= 0,
                                    updates(n, axes[1]),
                                    {to_index(rows(n)), axes[1]},
                                    combine}));
  }
  results.push_back(scatter("steps", {axes, {n}, 0, true, 1, {2, axes[1]}, Op::Add}));
  const Program program = collect(results, {start, rows, updates});
  const auto inputs_with = [](int64_t last_row) {
    return std::vector{random_array(DType::F32, {4, 3}, 1),
                       Array::of_integers(DType::I32, {5}, {2, -9, 0, 2, last_row}),
                       random_array(DType::F32, {5, 3}, 2)};
  };
  const std::vector<Array> inputs = inputs_with(2);
  EXPECT_TRUE(agree(program, run_with_halide(program, inputs), interpret(program, inputs)));
  EXPECT_THAT([&] { run_with_halide(program, inputs_with(4)); },
              ThrowsMessage<UserError>(HasSubstr("out of range")));
}

TEST(HalideExport, RefusesATensorPastHalidesSizes) {
  const Tensor x = placeholder("huge", DType::F32, {1 << 15, 1 << 15});
  const Program program = collect({compute("y", {1}, [&](const Index& i) { return x(i, i); })});
  EXPECT_THAT([&] { HalideKernel(program, {}); },
              ThrowsMessage<UserError>(HasSubstr("'huge' has 4294967296 bytes")));
}

TEST(HalideExport, SuitsBothAutoschedulers) {
  const Tensor p = placeholder("p", DType::F32, {64, 5});
  const Tensor q = placeholder("q", DType::F32, {32, 5});
  const Var i("i", 64);
  const Var j("j", 32);
  const Var k("k", 5);
  const Program program =
      collect({compute("nearest", {i}, argmin({j}, sum({k}, abs(p(i, k) - q(j, k)))))}, {p, q});
  const std::vector inputs{random_array(DType::F32, {64, 5}, 1),
                           random_array(DType::F32, {32, 5}, 2)};
  for (const auto scheduler : {HalideScheduler::Adams2019, HalideScheduler::Mullapudi2016}) {
    HalideKernel kernel(program, {HalideFloats::Native, scheduler, 2});
    kernel.bind(inputs);
    kernel.run();
    kernel.drop_checks();
    const std::vector<Array> outputs = kernel.bind(inputs);
    kernel.run();
    EXPECT_TRUE(agree(program, outputs, interpret(program, inputs))) << to_string(scheduler);
  }
}

}  // namespace
}  // namespace tilewright
