// What each operation and type means in C, against the interpreter on extreme values.

#include <cmath>

#include "api/pipeline.h"
#include "ir/printer.h"
#include "te/interpreter.h"
#include "tests/cli/c_target.h"
#include "tests/operations.h"

namespace tilewright {
namespace {

Array array_of(const std::vector<Scalar>& values) {
  Array array(values.front().type(), {std::ssize(values)});
  for (int64_t i = 0; i < array.size(); ++i) array.set(i, values[i]);
  return array;
}

/// Whether at most `steps` floats lie between the two.
bool agree(const Scalar& a, const Scalar& b, uint64_t steps) {
  if (std::isnan(a.real()) || std::isnan(b.real())) {
    return std::isnan(a.real()) && std::isnan(b.real());
  }
  return std::max(a.bits(), b.bits()) - std::min(a.bits(), b.bits()) <= steps;
}

class CMeaning : public CTarget {
 protected:
  void expect_as_interpreted(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
                             const std::vector<Array>& data, uint64_t steps = 0) const {
    const Program program = collect(outputs, inputs);
    const std::vector<Array> wanted = interpret(program, data);
    Pipeline(inputs, outputs).write_library(path("net"), {.target = "c", .threads = 1});
    for (const std::string& compiler : {sanitized, gcc + "-O2"}) {
      ASSERT_THAT(build(compiler), succeeds());
      const std::vector<Array> got = call(data, wanted);
      for (size_t k = 0; k < got.size(); ++k) {
        for (int64_t i = 0; i < got[k].size(); ++i) {
          ASSERT_TRUE(agree(got[k].at(i), wanted[k].at(i), steps))
              << "element " << i << " of output " << k << " is " << to_string(got[k].at(i))
              << ", not " << to_string(wanted[k].at(i)) << ", with " << compiler;
        }
      }
    }
  }
};

class COperations : public CMeaning, public testing::WithParamInterface<DType> {
 protected:
  Array data = array_of(extremes(GetParam()));
  Tensor a = placeholder("a", data.type(), data.shape());
  Tensor b = placeholder("b", data.type(), data.shape());

  template <typename Body>
  [[nodiscard]] Tensor on_pairs(const Body& body) const {
    return compute("result", {data.size(), data.size()},
                   [&](const Index& i, const Index& j) { return body(a(i), b(j)); });
  }
};

TEST_P(COperations, AreExact) {
  std::vector<Tensor> results = all_results(a, b);
  using Pair = const Expr&;
  results.push_back(on_pairs([](Pair x, Pair y) { return select(x < y, x, y); }));
  results.push_back(on_pairs([](Pair x, Pair y) { return choose(x < y, y, x); }));
  if (is_float(data.type())) {
    results.push_back(on_pairs([](Pair x, Pair y) { return fma(x, y, -(x * y)); }));
  }
  for (const DType type : all_types()) {
    if (byte_size(type) != byte_size(data.type()) || type == DType::Bool) continue;
    if (data.type() == DType::Bool) continue;
    results.push_back(on_pairs([&](Pair, Pair y) { return bitcast(type, y); }));
  }
  // Each extreme as a literal, beside an operand.
  results.push_back(compute("literals", data.shape(), [&](const Index& i) {
    Expr value = a(i);
    for (int64_t k = 1; k < data.size(); ++k) value = select(i <= k - 1, value, data.at(k));
    return select(equal(value, data.at(0)), data.at(0), value);
  }));
  expect_as_interpreted({a, b}, results, {data, data});
}

INSTANTIATE_TEST_SUITE_P(Types, COperations, testing::ValuesIn(all_types()),
                         [](const auto& test) { return std::string(to_string(test.param)); });

class CMath : public COperations {};

TEST_P(CMath, IsWithinFourSteps) {
  std::vector<Tensor> results;
  for (int number = static_cast<int>(Op::Exp); number <= static_cast<int>(Op::Fmod); ++number) {
    const auto op = static_cast<Op>(number);
    results.push_back(on_pairs([&](const Expr& x, const Expr& y) {
      return operate(op, op == Op::Pow || op == Op::Atan2 || op == Op::Fmod ? std::vector{x, y}
                                                                            : std::vector{y});
    }));
  }
  expect_as_interpreted({a, b}, results, {data, data}, 4);
}

INSTANTIATE_TEST_SUITE_P(Types, CMath,
                         testing::Values(DType::F16, DType::BF16, DType::F32, DType::F64),
                         [](const auto& test) { return std::string(to_string(test.param)); });

TEST_F(CMeaning, EverySixteenBitFloatWidensAndRoundsBack) {
  Array patterns(DType::U16, {1 << 16});
  for (int64_t i = 0; i < patterns.size(); ++i)
    patterns.set(i, Scalar::from_integer(DType::U16, i));
  const Tensor bits = placeholder("bits", DType::U16, patterns.shape());
  std::vector<Tensor> results;
  for (const DType half : {DType::F16, DType::BF16}) {
    // Half the products with 1.5 are ties, which the second factor breaks only in f64.
    for (const auto& [wide, factor] : {std::pair(DType::F32, 1.5), {DType::F64, 1.5 + 0x1p-40}}) {
      results.push_back(compute("result", bits.shape(), [&](const Index& i) {
        return cast(half, cast(wide, bitcast(half, bits(i))) * factor);
      }));
    }
  }
  expect_as_interpreted({bits}, results, {patterns});
}

TEST_F(CMeaning, ASelectReadsOnlyTheSideThatItPicks) {
  const Tensor x = placeholder("x", DType::F32, {5});
  const Tensor at = placeholder("at", DType::I64, {5});
  const Tensor shared = compute("shared", {9}, [&](const Index& i) {
    const Expr value = x(i - 2) + 1;
    return select(in_range(i - 2, 5), value * value, -1);
  });
  const Tensor looked_up = compute("looked_up", {5}, [&](const Index& i) {
    return select(at(i) >= 0 && at(i) < 2, x(at(i) * 3 + 1), 0);
  });
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
  expect_as_interpreted({x, at}, {shared, looked_up},
                        {random_array(DType::F32, {5}, 1),
                         Array::of_integers(DType::I64, {5}, {1, kMost, -kMost, 0, 2})});
}

TEST_F(CMeaning, LongChainsOfSelectsStayFlatAndSmall) {
  const Tensor x = placeholder("x", DType::F32, {300});
  const Tensor cases = compute("cases", {300}, [&](const Index& i) {
    Expr value = 0.0F;
    for (int k = 0; k < 300; ++k) value = select(x(i) < k / 300.0, x(k) * k, value);
    return value;
  });
  const Tensor diamonds = compute("diamonds", {300}, [&](const Index& i) {
    Expr value = x(i);
    for (int k = 0; k < 40; ++k) value = select(x(k) < 0, value + x(k), value * 0.5);
    return value;
  });
  expect_as_interpreted({x}, {cases, diamonds}, {random_array(DType::F32, {300}, 1)});
  EXPECT_LT(read("net.c").size(), 300'000);
}

TEST_F(CMeaning, AnIndexThatOverflowsFailsItsCheck) {
  write("far.te", "input x: f32[4]\ninput at: i64[1]\noutput y[i: 1] = x[at[i] * 3 + 1]\n");
  ASSERT_THAT(shell("tilewright compile far.te -o net --target c"), succeeds());
  ASSERT_THAT(build(sanitized), succeeds());
  const Array at = array_of({Scalar::highest(DType::I64)});
  EXPECT_THAT(refusal({Array(DType::F32, {4}), at}, 1), testing::HasSubstr("'y'"));
}

}  // namespace
}  // namespace tilewright
