#include "te/tensor.h"

#include <gmock/gmock.h>

#include <cmath>

#include "ir/error.h"
#include "te/interpreter.h"

namespace tilewright {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Array floats(std::vector<int64_t> dims, const std::vector<double>& values) {
  return Array::of_reals(DType::F32, std::move(dims), values);
}

std::vector<double> run(const Tensor& result, const std::vector<Tensor>& inputs,
                        const std::vector<Array>& arrays) {
  return interpret(collect({result}, inputs), arrays).front().reals();
}

TEST(Tensor, MultipliesMatricesOfSymbolicSize) {
  const Var rows = Var::size("rows");
  const Tensor a = placeholder("a", DType::F32, {rows, 2});
  const Tensor b = placeholder("b", DType::F32, {2, 2});
  const Var k("k", 2);
  const Tensor c = compute("c", {rows, 2}, [&](const Index& i, const Index& j) {
    return max(sum({k}, a(i, k) * b(k, j)), 0);
  });
  EXPECT_EQ(to_string(collect({c})),
            "input a: f32[rows, 2]\n"
            "input b: f32[2, 2]\n"
            "let c_sum[i: rows, j: 2] = sum[k: 2](a[i, k] * b[k, j])\n"
            "output c[i: rows, j: 2] = max(c_sum[i, j], 0.0)\n");
  EXPECT_THAT(run(c, {a, b}, {floats({1, 2}, {1, 2}), floats({2, 2}, {3, 4, 5, -6})}),
              ElementsAre(13, 0));
}

TEST(Tensor, RefusesAReadThatLeavesItsTensor) {
  const Var n = Var::size("n");
  for (const Index& extent : {Index(16), Index(n)}) {
    const Tensor x = placeholder("signal", DType::F32, {extent});
    EXPECT_THAT([&] { compute("y", {extent}, [&](const Index& i) { return x(i + 1); }); },
                ThrowsMessage<UserError>(AllOf(HasSubstr("signal[i + 1]"), HasSubstr("select"))));
  }
}

TEST(Tensor, SelectGuardsAReadAndAReduction) {
  const Tensor x = placeholder("x", DType::F32, {2, 2});
  const Var k("k", 2);
  const Tensor y = compute("y", {3}, [&](const Index& i) {
    return select(i >= 1, sum({k}, x(i - 1, k)) + x(i - 1, 0), -1);
  });
  EXPECT_THAT(to_string(collect({y})), testing::Not(HasSubstr("require")));
  EXPECT_THAT(run(y, {x}, {floats({2, 2}, {1, 2, 3, 4})}), ElementsAre(-1, 4, 10));
}

TEST(Tensor, ChecksAnIndexThatDataDecides) {
  const Tensor table = placeholder("table", DType::F32, {3});
  const Tensor ids = placeholder("ids", DType::I32, {2});
  const Tensor y = compute("y", {2}, [&](const Index& i) { return table(ids(i)); });
  const auto look_up = [&](const std::vector<int64_t>& values) {
    return run(y, {table, ids},
               {floats({3}, {5, 6, 7}), Array::of_integers(DType::I32, {2}, values)});
  };
  EXPECT_THAT(look_up({2, 0}), ElementsAre(7, 5));
  EXPECT_THAT([&] { look_up({0, 3}); }, ThrowsMessage<UserError>(HasSubstr("'table'")));
  EXPECT_THAT([&] { table(table(0)); }, ThrowsMessage<UserError>(HasSubstr("f32")));
}

TEST(Tensor, ArgmaxBreaksTiesAndPrefersNan) {
  const Tensor x = placeholder("x", DType::F32, {2, 4});
  const Var k("k", 4);
  const Array data = floats({2, 4}, {1, 7, 7, 2, 9, NAN, 3, NAN});
  const auto find = [&](Tie tie) {
    return run(compute("y", {2}, [&](const Index& i) { return argmax({k}, x(i, k), tie); }), {x},
               {data});
  };
  EXPECT_THAT(find(Tie::First), ElementsAre(1, 1));
  EXPECT_THAT(find(Tie::Last), ElementsAre(2, 3));
}

TEST(Tensor, RefusesAnAxisThatIsNeitherItsOwnNorReduced) {
  const Tensor x = placeholder("x", DType::F32, {2, 2});
  const Var stray("stray", 2);
  EXPECT_THAT([&] { compute("y", {2}, [&](const Index& i) { return x(i, stray); }); },
              ThrowsMessage<UserError>(HasSubstr("'stray'")));
}

TEST(Layout, PacksBlocksWithZeroPadding) {
  const Layout layout = Layout::blocked(2, 0, 2);
  const Array logical = floats({3, 2}, {1, 2, 3, 4, 5, 6});
  const Array physical = pack(logical, layout);
  EXPECT_THAT(physical.dims(), ElementsAre(2, 2, 2));
  EXPECT_THAT(physical.reals(), ElementsAre(1, 3, 2, 4, 5, 0, 6, 0));
  EXPECT_EQ(unpack(physical, layout, {3, 2}).reals(), logical.reals());
  EXPECT_EQ(describe(Layout::blocked(4, 1, 16), 4), "NCHW16c");
}

TEST(Tensor, LetsASelectInsideARequireGuardItsRead) {
  const Tensor x = constant_tensor("x", Array::of_reals(DType::F32, {2}, {5, 7}));
  const Tensor y = compute("y", {2}, [&](const Index& i) {
    return require(x(i) > 0, select(i >= 1, x(i - 1), 0), "x must be positive");
  });
  EXPECT_THAT(interpret(collect({y}), {})[0].reals(), testing::ElementsAre(0, 5));
}

TEST(Compute, LetsASelectInsideAnIndexGuardItsRead) {
  const Tensor x = constant_tensor("x", Array::of_reals(DType::F32, {3}, {10, 20, 30}));
  const Tensor ids = constant_tensor("ids", Array::of_integers(DType::I64, {2}, {2, 1}));
  const Tensor y =
      compute("y", {3}, [&](const Index& i) { return x(select(i >= 1, ids(i - 1), 0)); });
  EXPECT_EQ(interpret(collect({y}), {}).front().reals(), (std::vector<double>{10, 30, 20}));
}

}  // namespace
}  // namespace tilewright
