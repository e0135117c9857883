#include <gmock/gmock.h>

#include "driver/reports/bench/markup.h"
#include "driver/reports/bench/plot.h"
#include "driver/tilewright.h"

namespace tilewright {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

TEST(Timing, InterpolatesPercentilesOverAllRounds) {
  const Timing timing = summarize_runs({{1, 2, 3}, {6, 5, 4}, {7, 8, 9, 10, 11}});
  EXPECT_EQ(timing.median, 6);
  EXPECT_EQ(timing.least, 1);
  EXPECT_EQ(timing.most, 11);
  EXPECT_THAT(timing.p90, DoubleEq(10));
  EXPECT_THAT(timing.spread(), DoubleEq((8.5 - 3.5) / 6));
}

TEST(Timing, NoiseIsTheDriftBetweenRounds) {
  EXPECT_EQ(summarize_runs({{1, 5, 9}, {2, 5, 8}, {5}}).noise, 0);
  EXPECT_NEAR(summarize_runs({{9, 9}, {10, 10}, {11, 11}}).noise, 0.148, 0.001);
}

TEST(Roofline, BoundsAKernelByTheNearestLevelThatHoldsIt) {
  const Roofline roofline{100, {{"L2", 1000, 50}, {"memory", 2000, 10}}};
  EXPECT_EQ(roofline.least_seconds(100, 100, 1000), 20);
  EXPECT_EQ(roofline.least_seconds(100, 100, 5000), 500);
  EXPECT_EQ(roofline.least_seconds(9000, 100, 1000), 90);
}

TEST(Roofline, TrafficCountsEachElementThatIsReadOnce) {
  const Tensor a = placeholder("a", DType::F32, {8, 4});
  const Tensor b = placeholder("b", DType::F32, {4, 6});
  EXPECT_EQ(least_traffic(collect({ops::relu(ops::matmul(a, b))})), 4 * (32 + 24 + 48));

  const Tensor table = placeholder("table", DType::F32, {100000, 16});
  const Tensor ids = placeholder("ids", DType::I64, {3});
  const Tensor rows =
      compute("rows", {3, 16}, [&](const Index& i, const Index& j) { return table(ids(i), j); });
  EXPECT_EQ(least_traffic(collect({rows})), (8 * 3) + (2 * 4 * 3 * 16));
}

TEST(Baseline, OnlyChangesBeyondTheNoiseOfBothSidesCount) {
  const auto change = [](double noise, double after) {
    return compare_benchmarks({{}, {1, noise}}, {{}, {after, noise}}).model;
  };
  EXPECT_FALSE(change(0, 1.02).is_beyond_noise());
  EXPECT_EQ(change(0, 1.2).describe(), "20.0% slower");
  EXPECT_EQ(change(0, 0.5).describe(), "50.0% faster");
  EXPECT_EQ(change(0.1, 1.2).describe(), "+20.0%, within the noise of 28.3%");
}

TEST(Baseline, KernelsAreMatchedByTheirNodesAndOutput) {
  const Baseline before{
      {{"target", "x86-64-v3"}},
      {4},
      {{{"a"}, "f32[1]", {1}}, {{}, "f32[2]", {1}}, {{}, "f32[2]", {2}}, {{"gone"}}}};
  const Baseline after{
      {{"target", "x86-64-v4"}},
      {4},
      {{{"new"}}, {{}, "f32[2]", {1}}, {{}, "f32[2]", {2}}, {{"a"}, "f32[1]", {3}}}};
  const BenchComparison comparison = compare_benchmarks(before, after);
  EXPECT_THAT(comparison.kernels, ElementsAre(Key(3)));
  EXPECT_EQ(comparison.new_kernels, 1);
  EXPECT_EQ(comparison.gone_kernels, 1);
  EXPECT_THAT(comparison.warnings, ElementsAre(HasSubstr("the target 'x86-64-v3'")));
}

TEST(Baseline, FilesOfFormat1StillOpen) {
  const Baseline stored = read_baseline(TILEWRIGHT_SOURCE_DIR "/tests/data/bench/format_1.json");
  EXPECT_EQ(stored.setting.at("model"), "model.onnx");
  EXPECT_GT(stored.time.median, 0);
  ASSERT_FALSE(stored.kernels.empty());
  EXPECT_EQ(stored.kernels.back().output, "f32[1, 3, 224, 224]");
}

TEST(Markup, EscapesTextAndNotMarkup) {
  const html::Markup inner("<i>{}</i>", std::string("<&\"'{}\x01\xff"));
  EXPECT_EQ(html::Markup("<b>{}{}</b>", inner, 7).text(),
            "<b><i>&#60;&#38;&#34;&#39;{}\\x01\xef\xbf\xbd</i>7</b>");
}

TEST(Plot, TicksAreRoundNumbers) {
  EXPECT_THAT((html::Axis{"", -0.6, 23}).ticks(), ElementsAre(0, 5, 10, 15, 20));
  EXPECT_THAT((html::Axis{"", 0.3, 400, true}).ticks(), ElementsAre(1, 10, 100));
}

}  // namespace
}  // namespace tilewright
