#include "codegen/loops/partition_loops.h"

#include <gtest/gtest.h>

#include "codegen/loops/unroll_loops.h"
#include "ir/printer.h"

namespace tilewright {
namespace {

int count_conditions(const Stmt& stmt) {
  int count = 0;
  for_each_stmt(stmt, [&](const Stmt& part) {
    for (const Expr& expr : exprs_of(part)) {
      for_each_expr(expr,
                    [&](const Expr& node) { count += node.as<NonNegative>() != nullptr ? 1 : 0; });
    }
  });
  return count;
}

Stmt tiled_fill(LoopKind outer_kind) {
  const Buffer out("out", DType::F32, {14});
  const Var o("o", 3);
  const Var i("i", 6);
  const Index position = Index(o) * 6 + i;
  const Stmt store = make_store({{out, {position}, constant(DType::F32, 1)}});
  return make_for(o, outer_kind, make_for(i, LoopKind::Unrolled, make_if(position < 14, store)));
}

TEST(PartitionLoops, PeelsTheTailOfASerialLoop) {
  EXPECT_EQ(count_conditions(unroll_loops(partition_loops(tiled_fill(LoopKind::Serial)))), 0);
}

TEST(PartitionLoops, BranchesOnceForEachTileOfAParallelLoop) {
  EXPECT_EQ(count_conditions(unroll_loops(partition_loops(tiled_fill(LoopKind::Parallel)))), 1);
}

TEST(PartitionLoops, TakesPaddingOutOfALoop) {
  const Buffer in("in", DType::F32, {8});
  const Buffer out("out", DType::F32, {10});
  const Var i("i", 10);
  const Expr value = select(in_range(Index(i) - 1, 8), load(in, {Index(i) - 1}), 0);
  EXPECT_EQ(
      to_string(partition_loops(make_for(i, LoopKind::Serial, make_store({{out, {i}, value}})))),
      "out[0] = 0.0\nfor i in 8:\n  out[i + 1] = in[i]\nout[9] = 0.0\n");
}

}  // namespace
}  // namespace tilewright
