// `tune` and `db` as processes: killed, interrupted, side by side, and on a full disk.

#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/cli/sandbox.h"

namespace tilewright {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// `tune` runs until it is stopped, and `await N` until the file r has N trials.
const std::string kPrelude = R"(
set -m
tune="tilewright tune model.te --db r --threads 1 --time 5m"
trials() { grep -c '"kind":"trial"' r 2>/dev/null || true; }
await() { until (( $(trials) + 0 >= $1 )); do sleep 0.05; done; }
)";

class Tuning : public Sandbox {
 protected:
  void SetUp() override { ASSERT_THAT(shell("cp $SOURCE/tests/data/tuning/* ."), succeeds()); }

  [[nodiscard]] Outcome script(const std::string& text) const { return shell(kPrelude + text); }

  [[nodiscard]] std::vector<json> lines_of(const std::string& file) const {
    std::vector<json> lines;
    std::istringstream text(read(file));
    for (std::string line; std::getline(text, line);)
      lines.push_back(json::parse(line, nullptr, false));
    return lines;
  }

  void expect_usable() const {
    const Outcome verified = shell("tilewright verify model.te --db r --threads 1");
    EXPECT_THAT(verified, succeeds());
    EXPECT_THAT(verified.out, HasSubstr("all from tuning records"));
  }
};

TEST_F(Tuning, ResumesAfterBeingKilledInTheMiddleOfALine) {
  ASSERT_THAT(script("$tune & await 20; kill -9 $!; wait; truncate -s -30 r"), succeeds());
  const std::string before = read("r");
  const Outcome resumed =
      script("more=$(($(trials) + 10)); $tune & await $more; kill -INT $!; wait $!");
  ASSERT_THAT(resumed, succeeds());
  EXPECT_THAT(resumed.out, ContainsRegex("after [0-9]+ on record; interrupted"));
  EXPECT_THAT(resumed.err, HasSubstr("skipped: it is not a whole tuning record"));
  EXPECT_THAT(read("r"), StartsWith(before + "\n{"));
  EXPECT_EQ(std::ranges::count_if(lines_of("r"), &json::is_discarded), 1);
  expect_usable();
}

TEST_F(Tuning, LeavesNoWorkerBehindAndOutlivesTheLossOfOne) {
  const Outcome outcome = script(R"(
    worker() { cat /proc/$1/task/*/children 2>/dev/null; }
    $tune & session=$!
    await 10; kill -9 $(worker $session)
    await $(($(trials) + 30)); second=$(worker $session)
    kill -9 $session; wait
    while grep -qs 'State:.[RSD]' /proc/${second// /}/status; do sleep 0.05; done
    test -n "$second" && ! grep -c crashed r)");
  EXPECT_THAT(outcome, succeeds());
}

TEST_F(Tuning, SharesAFileWithAnotherSessionAndWithPruning) {
  const Outcome outcome = script(R"(
    $tune > a & first=$!
    $tune > b & second=$!
    await 60; tilewright db prune --keep-trials r; await 120
    kill -INT $first $second; wait $first && wait $second)");
  ASSERT_THAT(outcome, succeeds());
  EXPECT_THAT(outcome.err, Not(HasSubstr("skipped")));
  EXPECT_EQ(std::ranges::count_if(lines_of("r"), &json::is_discarded), 0);
  for (const char* summary : {"a", "b"}) EXPECT_THAT(read(summary), HasSubstr(" on record"));
  expect_usable();
}

TEST_F(Tuning, KeepsItsRecordsWhenTheDiskFills) {
  EXPECT_THAT(script("ulimit -f 100; $tune"), fails(1, "its earlier records are intact"));
  EXPECT_LE(std::ranges::count_if(lines_of("r"), &json::is_discarded), 1);
  expect_usable();
}

TEST_F(Tuning, RedrawsATableOnATerminalAndPrintsLinesElsewhere) {
  const std::string tune = "tilewright tune model.te --db r --threads 1 --time 1s";
  const Outcome plain = shell(tune);
  EXPECT_THAT(plain.err,
              AllOf(ContainsRegex("trials?, [0-9]+ s left; about"), Not(HasSubstr("\033"))));
  const std::string screen =
      shell("TERM=xterm script -qec '" + tune + "' /dev/null </dev/null").out;
  EXPECT_THAT(screen,
              ContainsRegex("\033\\[\\?7lkernel +uses +trials +default +best +GFLOP/s +share"));
  EXPECT_THAT(screen, ContainsRegex("\\[#* *\\] [0-9]+ trials"));
}

TEST_F(Tuning, CompilingFromRecordsGivesTheSameBytesAndWritesNone) {
  ASSERT_THAT(script("$tune & await 60; kill -INT $!; wait $!"), succeeds());
  EXPECT_THAT(shell(R"(set -e; cp r before
    compile() { tilewright compile model.te --db r --threads 1 -o $1/net; }
    compile a; cmp r before
    tilewright db prune r; compile b
    printf '\xEF\xBB\xBF' > r; sed 's/$/\r/' before >> r; compile c 2> warnings
    diff -r a b; diff -r a c; test ! -s warnings)"),
              succeeds());
}

TEST_F(Tuning, FollowsARecordedPlanOnlyOnItsOwnTarget) {
  ASSERT_THAT(
      script(
          "$tune & until grep -qs 'fusion .*=fused' r; do sleep 0.05; done; kill -INT $!; wait $!"),
      succeeds());
  std::vector<json> plans = lines_of("r");
  std::erase_if(plans, [](const json& line) { return line["kind"] != "plan"; });
  json plan = plans.back();
  plan["picks"] = json::object();
  for (const auto& [move, attempt] : plan["attempts"].items()) {
    if (move.ends_with("=fused")) plan["picks"][move.substr(0, move.find('='))] = "fused";
  }
  write("r", plan.dump());
  const Outcome fused = shell("tilewright verify model.te --db r --threads 1");
  EXPECT_THAT(fused, succeeds());
  EXPECT_THAT(fused.out, HasSubstr("Kernels: 2 "));
  const Outcome other = shell("tilewright verify model.te --db r --threads 2");
  EXPECT_THAT(other.out, HasSubstr("Kernels: 3 "));
  EXPECT_THAT(other.err, HasSubstr("with --threads 1, which are not used"));
}

TEST_F(Tuning, RecordsOfFormatOneStillApply) {
  const Outcome compiled = shell(
      "tilewright compile model.te --db format1.jsonl --target x86-64-v3 --threads 2 --emit "
      "schedule -o net");
  EXPECT_THAT(compiled.out, HasSubstr("all from tuning records"));
  EXPECT_EQ(compiled.err, "");
  EXPECT_EQ(read("net.schedule"), read("format1.schedule"));
}

TEST_F(Tuning, ARecordAppliesForAsLongAsItsKernelExists) {
  const std::string compile =
      "tilewright compile conv.te --db conv.jsonl --target x86-64-v3 --threads 2 -o net";
  EXPECT_THAT(shell(compile).out, HasSubstr("Records: 1 unused"));
  EXPECT_THAT(shell(compile + " --no-winograd").out,
              AllOf(HasSubstr("all from tuning records"), Not(HasSubstr("unused"))));
}

TEST_F(Tuning, APlanRecordStatesEveryKnobAndATopicThatItLacksIsOff) {
  ASSERT_THAT(shell("tilewright tune conv.te --db r --threads 1 --time 1s"), succeeds());
  std::vector<json> plans = lines_of("r");
  std::erase_if(plans, [](const json& line) { return line["kind"] != "plan"; });
  json plan = plans.at(0);
  std::map<std::string, std::string> keys;
  for (const auto& [key, option] : plan["picks"].items()) keys[key.substr(0, key.find(' '))] = key;
  ASSERT_THAT(keys, testing::ElementsAre(testing::Key("algorithm"), testing::Key("block")));

  const auto uses_winograd = [&] {
    write("r", plan.dump());
    EXPECT_THAT(shell("tilewright compile conv.te --db r --threads 1 --emit loops -o net"),
                succeeds());
    return read("net.loops").find("_products") != std::string::npos;
  };
  EXPECT_TRUE(uses_winograd());
  plan["picks"].erase(keys["algorithm"]);
  EXPECT_FALSE(uses_winograd());
  plan["version"] = 2;  // That format left out first options.
  EXPECT_TRUE(uses_winograd());
}

std::string schedule_line(const std::string& kernel, double relative,
                          const std::string& target = "x86-64-v3") {
  const json line = {{"version", 2},     {"kind", "schedule"},   {"kernel", kernel},
                     {"target", target}, {"threads", 2},         {"computes", "\033y"},
                     {"seconds", 0.002}, {"relative", relative}, {"steps", json::array()}};
  return line.dump() + "\n";
}

const std::string kTrial =
    R"({"version":2,"kind":"trial","kernel":"a","target":"x86-64-v3","threads":2,"code":"1f",)"
    R"("verdict":"timed","relative":1,"answers":{},"feature_set":0,"features":[]})"
    "\n";
const std::string kUnread = "{\"version\":9}\n{\"versi\n";

TEST_F(Tuning, DbListsWhatAppliesByTarget) {
  write("r", schedule_line("a", 1) + kTrial + kUnread + schedule_line("a", 0.5) +
                 schedule_line("a", 0.8, "aarch64"));
  const Outcome listed = shell("tilewright db list r");
  EXPECT_THAT(
      listed.out,
      ContainsRegex("aarch64, 2 threads\n.*a +0 +2.00 ms +1.25x.*x86-64-v3.*a +1 +2.00 ms +2.00x"));
  EXPECT_THAT(listed.out, AllOf(HasSubstr("2 that apply, 1 superseded, 1 trial, 2 unreadable"),
                                Not(HasSubstr("\033"))));
  EXPECT_THAT(listed.err, HasSubstr("r:3: skipped: it has format version 9"));
}

TEST_F(Tuning, DbMergesSoThatTheGreaterGainAppliesAndOnlyOnce) {
  const std::string own = schedule_line("a", 0.5) + schedule_line("b", 0.9);
  const std::string other = schedule_line("a", 0.7) + schedule_line("b", 0.6) + kTrial + kUnread;
  write("all", own);
  write("other", other);
  for (int time = 0; time < 2; ++time) {
    ASSERT_THAT(shell("tilewright db merge other all -o all"), succeeds());
    EXPECT_EQ(read("all"), own + other + schedule_line("a", 0.5));
  }
}

TEST_F(Tuning, DbPrunesAllButWhatAppliesAndWhatItCannotRead) {
  const std::string foreign = schedule_line("a", 0.8, "aarch64");
  write("real", schedule_line("a", 1) + kTrial + kUnread + schedule_line("a", 0.5) + foreign);
  ASSERT_THAT(shell("chmod 640 real; ln -s real r; tilewright db prune r --keep-trials"),
              succeeds());
  EXPECT_EQ(read("real"), kTrial + kUnread + schedule_line("a", 0.5) + foreign);
  EXPECT_THAT(shell("tilewright db prune r --target x86-64-v4"), fails(1, "nothing would be left"));
  EXPECT_EQ(shell("tilewright db prune r --target aarch64 >/dev/null; stat -c %a real").out,
            "640\n");
  EXPECT_EQ(read("real"), kUnread + foreign);
}

TEST_F(Tuning, DbRefusesWhatIsNoDatabase) {
  write("binary", std::string("\x08\x01\0\n", 4));
  for (const std::string arguments :
       {"list gone", "prune gone", "merge gone -o new", "list .", "prune binary",
        "merge format1.jsonl -o binary", "merge format1.jsonl -o ."}) {
    EXPECT_THAT(shell("tilewright db " + arguments), fails(1, "error")) << arguments;
  }
  EXPECT_EQ(read("binary").size(), 4);
  EXPECT_THAT(shell("test -e gone || test -e new"), Not(succeeds()));
  EXPECT_THAT(shell("tilewright db lsit r"), fails(2, "did you mean 'list'?"));
  EXPECT_THAT(shell("tilewright db"), fails(2, "wrong usage"));
}

TEST_F(Tuning, SuggestsACommandWithTheSameConstantsAndStates) {
  write("net.te", R"(
      input step: f32[1]
      input old: f32[4096]
      output new = old + step
      output y = new * new)");
  const std::string tuned =
      shell("tilewright tune net.te --db db --time 1s --set step=3 --state new=old").out;
  EXPECT_THAT(tuned, testing::HasSubstr("--set step=3"));
  EXPECT_THAT(tuned, testing::HasSubstr("--state new=old"));
}

}  // namespace
}  // namespace tilewright
