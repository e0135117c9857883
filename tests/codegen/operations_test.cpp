// Each basic operation, compiled as scalars and as vectors, against `evaluate` on extreme values.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "codegen/compiled_kernel.h"
#include "codegen/llvm/targets.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "te/tensor.h"

namespace tilewright {
namespace {

std::vector<DType> all_types() {
  std::vector<DType> types;
  for (int i = 0; i <= static_cast<int>(DType::Bool); ++i) types.push_back(static_cast<DType>(i));
  return types;
}

std::vector<Scalar> extremes(DType type) {
  std::vector<Scalar> values{Scalar::lowest(type), Scalar::highest(type)};
  for (const int64_t number : {0, 1, -1, 2, -7, 7, 8, 31, 64, 100}) {
    values.push_back(Scalar::from_integer(type, number));
  }
  if (!is_float(type)) return values;
  for (const double number :
       {0.5, -2.5, 1e-40, 3e9, -1e19, std::numeric_limits<double>::quiet_NaN()}) {
    values.push_back(Scalar::from_real(type, number));
  }
  return values;
}

/// Every operation and cast that the type admits, on all pairs of `a` and `b`.
std::vector<Tensor> all_results(const Tensor& a, const Tensor& b) {
  std::vector<Tensor> results;
  const auto add = [&](const auto& operation) {
    results.push_back(
        compute("result", {a.shape()[0], b.shape()[0]},
                [&](const Index& i, const Index& j) { return operation(a(i), b(j)); }));
  };
  for (const DType type : all_types())
    add([&](const Expr&, const Expr& y) { return cast(type, y); });
  const std::vector unary{Op::Neg,   Op::Abs,  Op::Not,   Op::Sqrt,
                          Op::Floor, Op::Ceil, Op::Round, Op::Trunc};
  for (int number = 0; number <= static_cast<int>(Op::Trunc); ++number) {
    const auto op = static_cast<Op>(number);
    if (op == Op::Fma || (op >= Op::Choose && op <= Op::Bitcast)) continue;
    try {
      add([&](const Expr& x, const Expr& y) {
        return operate(op, contains(unary, op) ? std::vector{y} : std::vector{x, y});
      });
    } catch (const UserError&) {
      continue;  // The type does not have this operation.
    }
  }
  return results;
}

class Operations : public testing::TestWithParam<DType> {};

TEST_P(Operations, MeanTheSameWhenCompiled) {
  const std::vector<Scalar> values = extremes(GetParam());
  Array data(GetParam(), {std::ssize(values)});
  for (int64_t i = 0; i < data.size(); ++i) data.set(i, values[i]);
  const Tensor a = placeholder("a", data.type(), data.shape());
  const Tensor b = placeholder("b", data.type(), data.shape());
  const Program program = collect(all_results(a, b), {a, b});
  const std::vector<Array> wanted = interpret(program, {data, data});

  const Target target = resolve_target("host", 1);
  for (const bool is_vectorized : {false, true}) {
    Schedule schedule(program);
    for (const Buffer& output : program.outputs) {
      const std::string name = schedule.stage(output).name;
      if (is_vectorized)
        schedule.apply(
            {steps::Split{{name, "j"}, std::min(target.lanes(data.type()), 16), "jo", "ji"},
             steps::Vectorize{{name, "ji"}}});
    }
    const std::vector<Array> got = compile_and_run(schedule, target, {data, data});
    for (size_t k = 0; k < got.size(); ++k) {
      for (int64_t i = 0; i < got[k].size(); ++i) {
        const Scalar x = got[k].at(i);
        const Scalar y = wanted[k].at(i);
        ASSERT_TRUE(x == y || (std::isnan(x.real()) && std::isnan(y.real())))
            << to_string(program.stage(program.outputs[k]).values()[0]) << " of "
            << to_string(values[i / data.size()]) << " and " << to_string(values[i % data.size()])
            << " is " << to_string(x) << ", not " << to_string(y);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Types, Operations, testing::ValuesIn(all_types()),
                         [](const auto& test) { return std::string(to_string(test.param)); });

}  // namespace
}  // namespace tilewright
