// The data that is made up for tuning and timing.
#include "driver/commands/measured_inputs.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "tests/driver/planned_model.h"

namespace tilewright {
namespace {

std::vector<double> first_input(const std::string& text) {
  Graph graph = kernel_file(text);
  fold_graph(graph, {});
  return measured_inputs(plan_folded(std::move(graph), {}), {}).arrays.front().reals();
}

TEST(MadeUpIndices, SpanTheirValidRange) {
  const std::string start =
      "input ids: i64[10, 100]\ninput big: f32[900, 4]\ninput small: f32[50]\n";
  const auto highest = [&](const std::string& rest) {
    return std::ranges::max(first_input(start + rest));
  };
  const auto is_just_below = [](double limit) {
    return testing::AllOf(testing::Lt(limit), testing::Gt(0.9 * limit));
  };
  EXPECT_THAT(highest("output y = take(big, reshape(ids, [1000]))"), is_just_below(900));
  EXPECT_THAT(highest("output y[i, j] = big[ids[i, j], 0] + small[ids[i, j]]"), is_just_below(50));
  EXPECT_THAT(highest("output y = small\nupdate[i, j] y[ids[i, j]] += 1"), is_just_below(50));
  EXPECT_EQ(highest("output y[i, j] = big[ids[i, j], 0] + big[ids[i, j] * 7, 1]"), 1);
  EXPECT_EQ(highest("output y = f32(ids)"), 1);
}

TEST(MadeUpIndices, OfCompressedRowsRiseToTheEnd) {
  const std::vector<double> ends = first_input(
      "input ptr: i32[101]\ninput v: f32[700]\noutput y[r: 100] = sum[k: ptr[r]..ptr[r + "
      "1]](v[k])");
  EXPECT_TRUE(std::ranges::is_sorted(ends));
  EXPECT_EQ(ends.front(), 0);
  EXPECT_EQ(ends.back(), 700);
}

}  // namespace
}  // namespace tilewright
