#include <nlohmann/json.hpp>

#include "tests/cli/sandbox.h"

namespace tilewright {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;
using testing::Not;

class Bench : public Sandbox {
 protected:
  Bench() { write("m.te", "input a: f32[N, 32]\ninput b: f32[32, 64]\noutput y = matmul(a, b)\n"); }

  [[nodiscard]] Outcome bench(const std::string& flags) const {
    return shell("tilewright bench m.te --time 0.02s --sample N=256 --threads 1 " + flags);
  }

  /// A benchmark of this model in which everything took `seconds`.
  void write_baseline(const std::string& name, double seconds) const {
    Json json = Json::parse(bench("--json -").out);
    json["seconds"] = json["kernels"][0]["seconds"] = {{"median", seconds}, {"noise", 0}};
    write(name, json.dump());
  }
};

TEST_F(Bench, JsonRecordsTheSettingAndEachKernel) {
  ASSERT_THAT(bench("--json new/b.json"), succeeds());
  const Json json = Json::parse(read("new/b.json"));
  EXPECT_EQ(json["version"], 1);
  EXPECT_EQ(json["threads"], 1);
  EXPECT_EQ(json["inputs"][0]["type"], "f32[256, 32]");
  EXPECT_EQ(shell("tilewright --version").out,
            "tilewright " + json["versions"]["tilewright"].get<std::string>() + "\n");
  EXPECT_NE(json["hardware"]["processor"], "");
  EXPECT_EQ(json["roofline"]["levels"].back()["name"], "memory");
  EXPECT_LE(json["seconds"]["p10"], json["seconds"]["p90"]);
  const Json& kernel = json["kernels"].at(0);
  EXPECT_EQ(kernel["nodes"][0]["name"], "y");
  EXPECT_EQ(kernel["operations"], 2 * 256 * 32 * 64);
  EXPECT_EQ(kernel["bytes"], 4 * ((256 * 32) + (32 * 64) + (256 * 64)));
  EXPECT_EQ(kernel["schedule"]["origin"], "default");
}

TEST_F(Bench, ASlowdownFailsOnlyIfAskedTo) {
  write_baseline("fast.json", 1e-9);
  write_baseline("slow.json", 1000);
  const Outcome shown = bench("--baseline fast.json");
  EXPECT_THAT(shown, succeeds());
  EXPECT_THAT(shown.out, HasSubstr("% slower"));
  EXPECT_THAT(bench("--baseline fast.json --max-slowdown 5% --report r.html"),
              fails(1, "--max-slowdown allows 5%"));
  EXPECT_THAT(read("r.html"), HasSubstr("% slower"));
  const Outcome faster = bench("--baseline slow.json --max-slowdown 0 --no-winograd");
  EXPECT_THAT(faster, succeeds());
  EXPECT_THAT(faster.out, HasSubstr("% faster"));
  EXPECT_THAT(shell("tilewright bench m.te --time 0.01s --baseline slow.json").err,
              HasSubstr("the baseline has the inputs 'f32[256, 32]"));
}

TEST_F(Bench, AFailedRunDoesNotReplaceItsBaseline) {
  write_baseline("b.json", 1e-9);
  const std::string before = read("b.json");
  EXPECT_THAT(bench("--baseline b.json --json ./b.json --max-slowdown 5"), fails(1, "slower"));
  EXPECT_EQ(read("b.json"), before);
}

TEST_F(Bench, ABaselineMayHaveBeenSavedOnWindows) {
  ASSERT_THAT(bench("--json b.json"), succeeds());
  ASSERT_THAT(shell(R"(sed -i -e 's/$/\r/' -e '1s/^/\xef\xbb\xbf/' b.json)"), succeeds());
  EXPECT_THAT(bench("--baseline b.json"), succeeds());
}

TEST_F(Bench, BadBaselinesAreRefused) {
  const std::string head = R"({"format": "tilewright-bench", "version": )";
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"", "empty"},
           {head, "not JSON"},
           {"[1]", "no benchmark"},
           {std::string(100000, '['), "nested too deeply"},
           {head + "2}", "format version 2"},
           {head + R"(1, "hardware": 7})", "'hardware' is missing or of the wrong type"}}) {
    write("b.json", text);
    EXPECT_THAT(bench("--baseline b.json"), fails(1, message));
  }
  EXPECT_THAT(bench("--baseline none.json"), fails(1, "none.json"));
}

TEST_F(Bench, NoFileThatItUsesIsOverwritten) {
  for (const char* flags : {"--json m.te", "--report x --json ./x", "--db d --report d"}) {
    EXPECT_THAT(bench(flags), fails(2, "would overwrite")) << flags;
  }
  EXPECT_THAT(bench("--max-slowdown 5%"), fails(2, "--baseline"));
  EXPECT_THAT(bench("--baseline b --max-slowdown much"), fails(2, "a percentage"));
  EXPECT_THAT(bench("--json ."), fails(1, "folder"));
  EXPECT_THAT(bench("--json /dev/full"), fails(1, "cannot write"));
  write("kept.json", "old");
  EXPECT_THAT(bench("--json kept.json --dim nothing=1"), fails(1, "nothing"));
  EXPECT_EQ(read("kept.json"), "old");
  EXPECT_THAT(shell("ls -A").out, Not(HasSubstr(".tilewright-")));
}

TEST_F(Bench, ASimulatorsTimesAreNotAGpus) {
  const Outcome timed = shell("LD_LIBRARY_PATH=" TILEWRIGHT_SIMULATOR
                              " tilewright bench m.te --time 0.01s --target cuda:sm_80 --json -");
  ASSERT_THAT(timed, succeeds());
  EXPECT_EQ(Json::parse(timed.out)["target"], "cuda:sm_80 on a simulator");
}

using Depfile = Sandbox;

TEST_F(Depfile, NamesExternalWeights) {
  ASSERT_THAT(shell("cp -r $SOURCE/tests/data/cases/import/external_one_file 'a #$'"), succeeds());
  ASSERT_THAT(shell("tilewright compile a*/model.onnx -o net --depfile net.d"), succeeds());
  EXPECT_THAT(read("net.d"),
              testing::ContainsRegex(R"(net\.h.*: .*/a\\ \\#\$\$/model\.onnx .*\$\$/.)"));
}

TEST_F(Bench, OpensWithTheSlowestKernelsAndSaysWhy) {
  const auto findings = [&](const std::string& text) {
    write("m.te", text);
    const Outcome outcome = shell("tilewright bench m.te --time 0.01s --threads 2 --report r.html");
    EXPECT_THAT(outcome.out, testing::StartsWith("slowest  uses")) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("\noperator "));
    return outcome.out;
  };
  const std::string lookup = findings(
      "input t: f32[999]\ninput i: i32[99999]\n\noutput y[n] = t[i[n]]\nschedule y {\nsplit(y.n, "
      "8) -> a, b\nvectorize(y.b)\n}");
  EXPECT_THAT(lookup, testing::AllOf(HasSubstr("m.te:4: gather: y reads"),
                                     HasSubstr("m.te:4: run-time check"),
                                     HasSubstr("The indices in 'i' were made up")));
  EXPECT_THAT(read("r.html"), testing::AllOf(HasSubstr("m.te:4: gather"), HasSubstr("By operator"),
                                             HasSubstr("were made up")));

  EXPECT_THAT(findings("input x: f32[1500]\nlet d[i, j] = x[i] - x[j]\noutput y[i] = max[j](d[i, "
                       "j])\nschedule y {\nreorder(d, i)\n}"),
              testing::AllOf(HasSubstr("m.te:2: large temporary: d stores 9.0 MB"),
                             HasSubstr("m.te:3: scalar loop"), HasSubstr("m.te:2: idle threads")));
  EXPECT_THAT(findings("input x: f32[9999]\nlet e = exp(x)\noutput y[i: 9990] = sum[k: 9](e[i + "
                       "k])\nschedule y {\ncompute_at(e, y.i)\n}"),
              HasSubstr("m.te:2: recomputation: e is computed 9.0 times"));
  EXPECT_THAT(findings("input a: f32[64, 256]\ninput b: f32[256, 16]\noutput y[i, j] = sum[k](a[i, "
                       "k] * b[k, j])\n"
                       "schedule y {\nreorder(y, k, i, j)\nunroll(y.i)\nvectorize(y.j)\n}"),
              HasSubstr("m.te:3: spills"));
  EXPECT_THAT(findings("input x: f32[999999]\noutput y = x * 2"), Not(HasSubstr("Kernel 0, ")));
}

TEST_F(Bench, AndTuneMeasureOnTheGivenInputs) {
  write("ids.te", "output ids[n: 77] = i32(n) * 3\noutput bad[n: 77] = i32(n) * 300");
  write("m.te", "input table: f32[500, 8]\ninput ids: i32[N]\noutput y[n, d] = table[ids[n], d]");
  ASSERT_THAT(shell("tilewright run ids.te -o ."), succeeds());
  const std::string command = "tilewright bench m.te --time 0.01s --json - ";
  const Json given = Json::parse(shell(command + "--input ids=ids.npy").out);
  EXPECT_EQ(given["inputs"][1]["type"], "i32[77]");
  EXPECT_EQ(given["made_up_indices"], Json::array());
  EXPECT_EQ(Json::parse(shell(command).out)["made_up_indices"], Json::array({"ids"}));
  EXPECT_THAT(shell(command + "--input ids=bad.npy"), fails(1, "out of range"));
  EXPECT_THAT(shell(command + "--input ids=ids.npy --sample N=5"), fails(1, "make them agree"));
  EXPECT_THAT(shell(command + "--input id=ids.npy"), fails(1, "did you mean 'ids'"));
  EXPECT_THAT(shell("tilewright bench m.te --input ids=ids.npy --json ids.npy"),
              fails(2, "would overwrite 'ids.npy'"));

  const std::string tune =
      "tilewright tune m.te --time 0.5s --db a_database_with_a_long_name.jsonl ";
  EXPECT_THAT(shell(tune + "--input ids=ids.npy").out,
              testing::AllOf(HasSubstr("N=77"), Not(HasSubstr("made up"))));
  const Outcome widest = shell(tune + "2>&1 | grep -v warning: | tee out.txt | wc -L");
  EXPECT_LE(std::stoi(widest.out), 80) << read("out.txt");
  EXPECT_THAT(read("out.txt"), HasSubstr("The indices in 'ids' were made up"));
}

}  // namespace
}  // namespace tilewright
