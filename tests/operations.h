// Every basic operation, and the values at which one may go wrong.
#pragma once

#include <limits>
#include <vector>

#include "ir/error.h"
#include "te/tensor.h"

namespace tilewright {

inline std::vector<DType> all_types() {
  std::vector<DType> types;
  for (int i = 0; i <= static_cast<int>(DType::Bool); ++i) types.push_back(static_cast<DType>(i));
  return types;
}

inline std::vector<Scalar> extremes(DType type) {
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
inline std::vector<Tensor> all_results(const Tensor& a, const Tensor& b) {
  std::vector<Tensor> results;
  const auto add = [&](const auto& operation) {
    results.push_back(
        compute("result", {a.shape()[0], b.shape()[0]},
                [&](const Index& i, const Index& j) { return operation(a(i), b(j)); }));
  };
  for (const DType type : all_types())
    add([&](const Expr&, const Expr& y) { return cast(type, y); });
  const std::vector unary{Op::Neg,   Op::Abs,  Op::Not,   Op::Popcount, Op::Sqrt,
                          Op::Floor, Op::Ceil, Op::Round, Op::Trunc};
  for (int number = 0; number <= static_cast<int>(Op::Trunc); ++number) {
    const auto op = static_cast<Op>(number);
    if (op == Op::Fma || (op >= Op::Choose && op <= Op::DotBf16)) continue;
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

}  // namespace tilewright
