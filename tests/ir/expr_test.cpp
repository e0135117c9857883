#include "ir/expr.h"

#include <gmock/gmock.h>

#include <limits>

#include "ir/error.h"
#include "ir/printer.h"
#include "ir/rewrite.h"

namespace tilewright {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Expr unknown(const std::string& name, DType type = DType::F32) {
  return load(Buffer(name, type, {}), {});
}

/// x, then `levels` times the sum of two uses of the level before.
Expr diamonds(Expr x, int levels) {
  for (int i = 0; i < levels; ++i) x = sqrt(x) + abs(x);
  return x;
}

TEST(Expr, GivesALiteralTheTypeOfTheOtherOperand) {
  EXPECT_EQ(to_exact_string(unknown("x", DType::F64) * (Expr(1.0) / 3.0)),
            "x[] * f64(0.3333333333333333)");
  EXPECT_EQ(to_exact_string(unknown("x", DType::U8) + 255), "x[] + u8(255)");
  EXPECT_THAT([] { return unknown("x", DType::U8) + 256; },
              ThrowsMessage<UserError>(HasSubstr("the literal 256 is no u8 value")));
}

TEST(Expr, RefusesMismatchedTypesWithARemedy) {
  EXPECT_THAT([] { return unknown("x") + unknown("y", DType::I32); },
              ThrowsMessage<UserError>(HasSubstr("f32 and i32; convert one of them")));
  EXPECT_THAT([] { return exp(unknown("x", DType::I32)); },
              ThrowsMessage<UserError>(HasSubstr("'exp' takes floats, not i32")));
  EXPECT_THAT([] { return to_index(unknown("x")); },
              ThrowsMessage<UserError>(HasSubstr("an index must be an integer")));
}

TEST(Expr, FoldsOnlyWhatKeepsNansAndSignedZeros) {
  const Expr x = unknown("x");
  EXPECT_EQ(x * 1, x);
  EXPECT_EQ(to_string(x + 0), "x[] + 0.0");
  EXPECT_EQ(to_string(x * 0), "x[] * 0.0");
  EXPECT_EQ(to_string(equal(x, x)), "x[] == x[]");
}

TEST(Expr, FoldsConstantsAsTheRunWould) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  EXPECT_TRUE((constant(DType::I8, 127) + 1).is(-128));
  EXPECT_TRUE((constant(DType::I32, -7) / 2).is(-4));
  EXPECT_TRUE((constant(DType::I32, 7) / 0).is(0));
  EXPECT_TRUE((constant(DType::U32, 1) << 32).is(0));
  EXPECT_TRUE(cast(DType::U8, 300.5).is(255));
  EXPECT_TRUE(cast(DType::I32, kNan).is(0));
  EXPECT_TRUE(cast(DType::F16, 2049.0).is(2048));
  EXPECT_TRUE(round(constant(DType::F32, 2.5)).is(2));
  EXPECT_TRUE(is_nan(max(constant(DType::F32, 1), kNan)).is(1));
  EXPECT_TRUE(is_nan(min(kNan, constant(DType::F32, 1))).is(1));
}

TEST(Expr, DividesTheLowestIntegerByMinusOneWithoutATrap) {
  const Expr lowest = Scalar::lowest(DType::I64);
  EXPECT_EQ(lowest / -1, lowest);
  EXPECT_TRUE((lowest % -1).is(0));
}

TEST(Expr, DecidesComparisonsOfIndicesFromTheirRanges) {
  const Index i = Var("i", 10);
  EXPECT_TRUE((i < 10).is(1));
  EXPECT_TRUE((i < 0).is(0));
  EXPECT_THAT(implied_facts(i >= 2 && i < 7, true), ElementsAre(i - 2, 6 - i));
  EXPECT_THAT(implied_facts(i >= 2 && i < 7, false), ElementsAre());
}

TEST(Expr, SelectsLazilyOnlyWhereAReadNeedsItsGuard) {
  const Buffer x("x", DType::F32, {10});
  const Index i = Var("i", 10);
  EXPECT_NE(select(i >= 1, load(x, {i - 1}), 0).operands_of(Op::Select), nullptr);
  EXPECT_NE(select(i >= 1, load(x, {i}), 0).operands_of(Op::Choose), nullptr);
}

TEST(Expr, RefusesADepthThatWouldOverflowTheStack) {
  EXPECT_THAT([] { return diamonds(unknown("x"), kMaxExprDepth); },
              ThrowsMessage<UserError>(HasSubstr("split it into several tensors")));
}

TEST(Expr, ComparesSharedStructureInLinearTime) {
  const Expr x = unknown("x");
  EXPECT_TRUE(diamonds(x, 200) == diamonds(x, 200));
  EXPECT_FALSE(diamonds(x, 200) == diamonds(unknown("x"), 200));
}

TEST(Rewriter, VisitsASharedNodeOnce) {
  int visits = 0;
  const Expr y = unknown("y");
  const Expr result = Rewriter([&](const Expr& part) {
    ++visits;
    return part.as<Load>() != nullptr ? y : part;
  })(diamonds(unknown("x"), 100));
  EXPECT_EQ(visits, 301);
  EXPECT_TRUE(result == diamonds(y, 100));
}

TEST(Rewriter, SubstitutesAllVariablesAtOnceAndSimplifies) {
  const Buffer x("x", DType::F32, {4, 4});
  const Var i("i", 4);
  const Var j("j", 4);
  const Expr value = select(i >= 1, load(x, {i - 1, j}), 0);
  EXPECT_EQ(to_string(substitute(value, {{i, j}, {j, i}})), "select(j >= 1, x[j - 1, i], 0.0)");
  EXPECT_EQ(to_string(substitute(value, {{i, 3}})), "x[2, j]");
}

TEST(Rewriter, EntersIndicesThatDataDecides) {
  const Buffer table("table", DType::F32, {5});
  const Buffer rows("rows", DType::I64, {3});
  const Var i("i", 3);
  const Expr value = load(table, {checked_index(load(rows, {i}), 5, "no such row")});
  EXPECT_THAT(vars_in(value), ElementsAre(i));
  EXPECT_EQ(loads_in(value).size(), 2);
  const auto with_row = [&](int64_t row) {
    return to_string(replace_loads(value, [&](const Load& read) {
      return read.buffer == rows ? std::optional<Expr>(Index(row)) : std::nullopt;
    }));
  };
  EXPECT_EQ(with_row(4), "table[4]");
  EXPECT_THAT(with_row(5), HasSubstr("no such row"));
}

TEST(Printer, WritesOnlyTheBracketsThatMatter) {
  const Expr a = unknown("a");
  const Expr b = unknown("b");
  EXPECT_EQ(to_string((a + b) * a - (b - a * b)), "(a[] + b[]) * a[] - (b[] - a[] * b[])");
  const Index i = Var("i", 100);
  EXPECT_EQ(to_string(floor_div(i + 1, 4) * 3 - i - 2), "(i + 1) // 4 * 3 - i - 2");
  EXPECT_EQ(to_string(-floor_div(i, 4)), "-(i // 4)");
  EXPECT_EQ(describe_type(DType::BF16, {Var::size("batch"), 3}), "bf16[batch, 3]");
}

TEST(Printer, NamesLargeSharedParts) {
  EXPECT_LT(to_string(diamonds(unknown("x"), 100)).size(), 10000);
}

}  // namespace
}  // namespace tilewright
