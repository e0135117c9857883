#include "ir/stmt.h"

#include <gmock/gmock.h>

#include "ir/printer.h"

namespace tilewright {
namespace {

using testing::ElementsAre;

class Loops : public testing::Test {
 protected:
  Var n = Var::size("n");
  Var outer{"outer", ceil_div(n, 8)};
  Var lane{"lane", 8};
  Index i = outer * 8 + lane;
  Buffer x{"x", DType::F32, {n}};
  Buffer y{"y", DType::F32, {n}};
  Stmt copy = make_store({{y, {i}, load(x, {i})}});
  Stmt tile = make_for(lane, LoopKind::Vectorized, make_if(i < n, copy));
};

TEST_F(Loops, PrintAsANest) {
  const Function function{"copy", {x}, {y}, {n}, make_for(outer, LoopKind::Parallel, tile)};
  EXPECT_EQ(to_string(function),
            "kernel copy(x: f32[n]) -> (y: f32[n]):\n"
            "  parallel for outer in (n + 7) // 8:\n"
            "    vectorized for lane in 8:\n"
            "      if outer * 8 + lane < n:\n"
            "        y[outer * 8 + lane] = x[outer * 8 + lane]\n");
}

TEST_F(Loops, DropWhatIsEmptyOrDecided) {
  EXPECT_TRUE(make_for(Var("none", 0), LoopKind::Serial, copy).is_empty());
  EXPECT_TRUE(make_allocate(x, make_if(false, copy)).is_empty());
  EXPECT_NE(make_for(Var("once", 1), LoopKind::Serial, copy).as<Store>(), nullptr);
  EXPECT_EQ(make_block({copy, {}, make_block({copy, tile})}).as<Block>()->statements.size(), 3);
  EXPECT_EQ(make_if(i < n, {}, copy).as<If>()->condition, i >= n);
}

TEST_F(Loops, LoseAGuardThatASubstitutionDecides) {
  EXPECT_EQ(to_string(substitute(tile, {{n, 16}, {outer, 1}})),
            "vectorized for lane in 8:\n"
            "  y[lane + 8] = x[lane + 8]\n");
  EXPECT_TRUE(substitute(tile, {{n, 16}, {outer, 2}}).is_empty());
}

TEST_F(Loops, KnowWhatTheyTakeFromOutside) {
  EXPECT_THAT(free_vars(tile), ElementsAre(n, outer));
  EXPECT_THAT(free_vars(make_for(outer, LoopKind::Serial, tile)), ElementsAre(n));
  EXPECT_THAT(free_buffers(tile), ElementsAre(x, y));
  EXPECT_THAT(free_buffers(make_allocate(y, tile)), ElementsAre(x));
}

}  // namespace
}  // namespace tilewright
