// What the algebra must manage to simplify and prove. Soundness is in index_property_test.cpp.
#include "ir/index.h"

#include <gtest/gtest.h>

#include "ir/error.h"
#include "ir/printer.h"
#include "ir/prove.h"

namespace tilewright {
namespace {

TEST(Index, HasOneFormForEqualSums) {
  const Index i = Var("i", 10);
  const Index n = Var::size("n");
  EXPECT_EQ((i + 1) * (n + 2) - n * i, n + i * 2 + 2);
  EXPECT_EQ(Index(Var("only", 1)), 0);
}

TEST(Index, UndoesASplit) {
  const Index outer = Var("outer", 7);
  const Index inner = Var("inner", 16);
  EXPECT_EQ(floor_div(outer * 16 + inner, 16), outer);
  EXPECT_EQ(floor_mod(outer * 16 + inner, 16), inner);
  EXPECT_EQ(floor_div(outer * 16 + inner, 32), floor_div(outer, 2));
}

TEST(Index, UndoesAFusionAtAnySize) {
  const Index n = Var::size("n");
  for (const Shape& shape : {Shape{3, 5, 7}, Shape{n, 5, 7}, Shape{4, n}}) {
    const Index position = Var("position", element_count(shape));
    EXPECT_EQ(ravel(unravel(position, shape), shape), position) << to_string(shape);
  }
}

TEST(Index, MultipliesNestedRemaindersInReasonableTime) {
  const Index n = Var::size("n");
  const Index i = Var("i", 100);
  const Index digit = floor_mod(floor_mod(i, 7) * 3 + floor_mod(i, 5) + n, n + 1);
  Index power = 1;
  for (int degree = 0; degree < 12; ++degree) power *= digit + floor_mod(i, n + 1) + 1;
  EXPECT_EQ(power.terms().size(), 90);
}

TEST(Index, DividesTowardMinusInfinityAndByZero) {
  EXPECT_EQ(floor_div(Index(-7), 2), -4);
  EXPECT_EQ(floor_mod(Index(-7), 2), 1);
  EXPECT_EQ(floor_mod(Index(7), -2), -1);
  EXPECT_EQ(floor_div(Var("i", 10), 0), 0);
}

TEST(Index, RefusesOverflow) {
  const Index huge = int64_t{1} << 40;
  EXPECT_THROW(element_count({huge, huge}), OverflowError);
  EXPECT_THROW(Index(Var::size("n")) * huge * huge, OverflowError);
}

TEST(Index, EstimatesAtTypicalSizes) {
  EXPECT_EQ(estimate(ceil_div(Var::size("n", 100), 8) * 3), 39);
}

TEST(Prove, SeesThatAWindowStaysInside) {
  const Index n = Var::size("n");
  const Index output = Var("output", floor_div(n - 3, 2) + 1);
  const Index tap = Var("tap", 3);
  EXPECT_TRUE(prove_in_range(output * 2 + tap, n));
  EXPECT_FALSE(prove_in_range(output * 2 + tap + 1, n));
}

TEST(Prove, UsesTheFactsOfAGuard) {
  const Index n = Var::size("n");
  const Index padded = Var("padded", n + 2);
  EXPECT_FALSE(prove_in_range(padded - 1, n));
  EXPECT_TRUE(prove_in_range(padded - 1, n, std::vector{padded - 1, n - padded}));
}

}  // namespace
}  // namespace tilewright
