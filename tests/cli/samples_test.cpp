// --sample with several values, and what the commands say about sizes.

#include <nlohmann/json.hpp>

#include "tests/cli/sandbox.h"

namespace tilewright {
namespace {

using Json = nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Samples : public Sandbox {
 protected:
  Samples() { write("m.te", "input a: f32[N, K]\ninput b: f32[K, 64]\noutput y = matmul(a, b)\n"); }
};

TEST_F(Samples, CompileSaysWhatItAssumed) {
  EXPECT_THAT(shell("tilewright compile m.te --sample N=500,1 -o net").out,
              AllOf(HasSubstr("Sizes:   N=1,500, K=128 (assumed)"), HasSubstr("variants")));
  EXPECT_THAT(shell("tilewright compile m.te --dim N=4 --dim K=4 -o net").out,
              Not(HasSubstr("Sizes:")));
}

TEST_F(Samples, AnEstimateIsOneThatTheModelAllows) {
  write("m.te", "input a: f32[N, K]\ninput b: f32[3, 64]\noutput y = matmul(a, b)\n");
  EXPECT_THAT(shell("tilewright compile m.te -o net").out, HasSubstr("K=3 (assumed)"));
  EXPECT_THAT(shell("tilewright bench m.te --time 0.01s"), succeeds());
}

TEST_F(Samples, BenchTimesEach) {
  const Outcome outcome = shell(
      "tilewright bench m.te --time 0.01s --sample N=1,40 --sample K=8,16 --json b.json "
      "--report b.html");
  ASSERT_THAT(outcome, succeeds());
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("N=1 K=8"), HasSubstr("N=40 K=16")));
  EXPECT_THAT(read("b.html"), HasSubstr("Time against size"));
  const Json samples = Json::parse(read("b.json"))["samples"];
  ASSERT_EQ(samples.size(), 2);
  EXPECT_EQ(samples[0]["sizes"], Json({{"N", 1}, {"K", 8}}));
  EXPECT_EQ(samples[0]["operations"], 2 * 8 * 64);
  EXPECT_EQ(samples[1]["operations"], 2 * 40 * 16 * 64);
}

TEST_F(Samples, TuneRecordsEachAndCompileUsesThem) {
  const std::string flags = " m.te --threads 1 --db r --dim K=32 --sample N=1,200";
  const Outcome tuned = shell("tilewright tune --time 4s" + flags);
  ASSERT_THAT(tuned, succeeds());
  EXPECT_THAT(tuned.out, HasSubstr("at N=1: "));
  EXPECT_THAT(shell("tilewright compile -o net" + flags).out, Not(HasSubstr("unused")));
  EXPECT_THAT(shell("tilewright verify" + flags), succeeds());
}

TEST_F(Samples, ASizeThatIsNamedAsASumGetsThatValue) {
  write_model("cache.onnx", port("input", "past", {"before"}) + port("input", "next", {"now"}) +
                                port("input", "mask", {"before + now"}) +
                                port("output", "y", {"before + now"}) + R"(
    node { op_type: "Concat" input: "past" input: "next" output: "all"
           attribute { name: "axis" type: INT i: 0 } }
    node { op_type: "Add" input: "all" input: "mask" output: "y" })");
  EXPECT_THAT(shell("tilewright bench cache.onnx --time 0.01s --sample now=1,5"), succeeds());
}

TEST_F(Samples, BadListsAreRefused) {
  EXPECT_THAT(shell("tilewright compile m.te -o net --sample N=1,,2"), fails(2, "NAME=N,N"));
  EXPECT_THAT(
      shell("tilewright compile m.te -o net --sample N=1,2,3,4,5,6 --sample K=1,2,3,4,5,6,7"),
      fails(1, "more than 32 sets"));
}

}  // namespace
}  // namespace tilewright
