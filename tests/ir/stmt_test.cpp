#include "ir/stmt.h"

#include <gmock/gmock.h>

#include "ir/printer.h"

namespace tilewright {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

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

TEST_F(Loops, PrintIndicesByStrideThenByLoop) {
  const Var tap("tap", 3);
  const Var row("row", 5);
  const Stmt store = make_store({{y, {Index(lane) + tap + Index(row) * 16}, load(x, {0})}});
  const Stmt lanes = make_for(lane, LoopKind::Serial, store);
  EXPECT_THAT(to_string(make_for(tap, LoopKind::Serial, make_for(row, LoopKind::Serial, lanes))),
              HasSubstr("y[row * 16 + tap + lane] = x[0]"));
}

TEST_F(Loops, TellLoopsOfOneNameApart) {
  const Var inner("lane", 3);
  const Stmt store = make_store({{y, {inner}, load(x, {Index(lane) + inner})}});
  EXPECT_EQ(to_string(make_for(lane, LoopKind::Serial, make_for(inner, LoopKind::Serial, store))),
            "for lane in 8:\n"
            "  for lane' in 3:\n"
            "    y[lane'] = x[lane + lane']\n");
}

TEST_F(Loops, ChainElseIfAndNameNoElement) {
  const Expr far = load(y, {i + 1000000});
  const Stmt square = make_store({{y, {0}, far * far}});
  EXPECT_EQ(to_string(make_if(Index(lane) < 1, copy, make_if(Index(lane) < 7, square, copy))),
            "if lane < 1:\n"
            "  y[outer * 8 + lane] = x[outer * 8 + lane]\n"
            "else if lane < 7:\n"
            "  y[0] = y[outer * 8 + lane + 1000000] * y[outer * 8 + lane + 1000000]\n"
            "else:\n"
            "  y[outer * 8 + lane] = x[outer * 8 + lane]\n");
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
