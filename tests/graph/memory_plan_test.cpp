#include "graph/memory_plan.h"

#include <gmock/gmock.h>

#include <random>

#include "te/interpreter.h"

namespace tilewright {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(MemoryPlan, SharesMemoryBetweenBlocksThatNeverMeet) {
  const MemoryPlan plan = plan_memory({{4096, 0, 1}, {1000, 1, 2}, {2048, 2, 3}});
  EXPECT_THAT(plan.offsets, ElementsAre(0, 4096, 0));
  EXPECT_THAT(plan.beneath, ElementsAre(IsEmpty(), ElementsAre(0, 2), IsEmpty()));
  EXPECT_EQ(plan.total_bytes, 5120);
  EXPECT_EQ(plan_memory({}).total_bytes, 0);
}

TEST(MemoryPlan, NeedsTwoBlocksForAChainOfAnyLength) {
  std::vector<MemoryBlock> blocks(20000);
  for (size_t i = 0; i < blocks.size(); ++i) blocks[i] = {640, i, i + 1};
  EXPECT_EQ(plan_memory(blocks).total_bytes, 1280);
}

TEST(MemoryPlan, ReusesPlacesAmongVeryManyLivingBlocks) {
  constexpr size_t kAlive = 2000;
  std::vector<MemoryBlock> blocks(3 * kAlive);
  for (size_t i = 0; i < blocks.size(); ++i) blocks[i] = {64, i, i + kAlive - 1};
  const MemoryPlan plan = plan_memory(blocks);
  EXPECT_EQ(plan.total_bytes, 64 * kAlive);
  for (size_t i = kAlive; i < blocks.size(); ++i) {
    ASSERT_EQ(plan.offsets[i], plan.offsets[i - kAlive]);
  }
}

/// The rule that a compiled library follows.
std::vector<int64_t> offsets_at(const MemoryPlan& plan, const std::vector<int64_t>& bytes) {
  std::vector<int64_t> offsets(bytes.size(), -1);
  for (const size_t block : plan.order) {
    offsets[block] = 0;
    for (const size_t lower : plan.beneath[block]) {
      EXPECT_GE(offsets[lower], 0) << "placed out of order";
      const int64_t end = round_up(offsets[lower] + bytes[lower], kArenaAlignment);
      offsets[block] = std::max(offsets[block], end);
    }
  }
  return offsets;
}

TEST(MemoryPlan, KeepsLivingBlocksApartAtEverySize) {
  const Var n = Var::size("n", 10);
  for (uint64_t seed = 0; seed < 200; ++seed) {
    std::mt19937_64 random(seed);
    std::vector<MemoryBlock> blocks(1 + (random() % 25));
    for (MemoryBlock& block : blocks) {
      block.bytes = Index(n) * (random() % 3 * 40);
      block.bytes += random() % 4 * 300;
      block.first_step = random() % 15;
      block.last_step = block.first_step + (random() % 6);
    }
    const MemoryPlan plan = plan_memory(blocks);
    for (const int64_t size : {0, 1, 10, 1000}) {
      const std::vector<int64_t> bytes = evaluate_shape(
          map_each(blocks, [](const MemoryBlock& block) { return block.bytes; }), {{n, size}});
      const std::vector<int64_t> offsets = offsets_at(plan, bytes);
      if (size == estimate(n)) ASSERT_EQ(offsets, plan.offsets);
      for (size_t a = 0; a < blocks.size(); ++a) {
        ASSERT_GE(offsets[a], 0);
        for (size_t b = 0; b < a; ++b) {
          const bool meet = blocks[a].first_step <= blocks[b].last_step &&
                            blocks[b].first_step <= blocks[a].last_step;
          ASSERT_TRUE(!meet || offsets[a] + bytes[a] <= offsets[b] ||
                      offsets[b] + bytes[b] <= offsets[a]);
        }
      }
    }
  }
}

}  // namespace
}  // namespace tilewright
