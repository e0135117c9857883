// What each command prints and writes, and how the program ends.

#include "frontends/npy.h"
#include "tests/cli/sandbox.h"

namespace tilewright {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Commands : public Sandbox {
 protected:
  void SetUp() override {
    write_scaling_model("model.onnx", "rows", 2);
    write("x.npy", encode_npy(Array::of_reals(DType::F32, {1, 3}, {1, 2, 3})));
    ASSERT_THAT(shell("cp $SOURCE/tests/data/cases/layout/seed_conv_sigmoid/model.onnx conv.onnx"),
                succeeds());
  }
};

TEST_F(Commands, CompileWritesTheListingsAskedFor) {
  const Outcome compiled = shell("tilewright compile --emit loops,asm model.onnx -o out/net");
  ASSERT_THAT(compiled, succeeds());
  EXPECT_THAT(compiled.out, HasSubstr("1 had no tuning record"));
  EXPECT_EQ(shell("ls -A out | LC_ALL=C sort | xargs").out, "net.a net.h net.loops net.s net.so\n");
  EXPECT_THAT(read("out/net.loops"), HasSubstr("node 'scale' (Mul)"));
  EXPECT_THAT(read("out/net.s"), HasSubstr("net_kernel_0:"));
}

TEST_F(Commands, KernelFilesTakeAndPrintSchedules) {
  const std::string kernel = "input x: f32[N]\noutput y[i: N] = x[i] * 2\n";
  write("k.te", kernel);
  EXPECT_THAT(shell("tilewright tune k.te --db r.jsonl --time 0.1s").out,
              HasSubstr("add --emit schedule"));
  ASSERT_THAT(shell("tilewright compile k.te --db r.jsonl --emit schedule -o k"), succeeds());
  write("k.te", kernel + read("k.schedule"));
  EXPECT_THAT(shell("tilewright compile k.te -o k").out, HasSubstr("1 with a user schedule"));

  write("k.te", kernel + "schedule y {\n  vectorize(y.i)\n}\n");
  EXPECT_THAT(shell("tilewright compile k.te -o k"),
              fails(1, "error: k.te:4:3: vectorize(y.i): extent N is not constant; split i"));
  EXPECT_THAT(shell("tilewright compile k.te -O0 -o k"),
              fails(0, "the user schedules are ignored"));
}

TEST_F(Commands, SizesStayOpenUnlessFixed) {
  const auto header = [&](const std::string& flags) {
    EXPECT_THAT(shell("tilewright compile model.onnx -o net " + flags), succeeds());
    return read("net.h");
  };
  EXPECT_THAT(header("--sample rows=9"), HasSubstr("int64_t n_rows"));
  EXPECT_THAT(header("--dim rows=9"), AllOf(HasSubstr("f32[9, 3]"), Not(HasSubstr("n_rows"))));
  EXPECT_THAT(header("--shape x=4x3"), AllOf(HasSubstr("f32[4, 3]"), Not(HasSubstr("n_rows"))));
}

TEST_F(Commands, RunWritesEachOutput) {
  ASSERT_THAT(
      shell("mkdir a=b; mv x.npy a=b; tilewright run model.onnx --input x=a=b/x.npy -o out"),
      succeeds());
  const Array y = read_npy(path("out/y.npy"));
  EXPECT_THAT(y.dims(), ElementsAre(1, 3));
  EXPECT_THAT(y.reals(), ElementsAre(2, 4, 6));
}

TEST_F(Commands, RunNamesTheInputThatIsWrong) {
  write("wide.npy", encode_npy(Array(DType::F64, {1, 3})));
  EXPECT_THAT(shell("tilewright run model.onnx -o out"), fails(1, "input 'x' has no value"));
  EXPECT_THAT(shell("tilewright run model.onnx --input X=x.npy -o out"),
              fails(1, "did you mean 'x'?"));
  EXPECT_THAT(shell("tilewright run model.onnx --input x=wide.npy -o out"),
              fails(1, "input 'x' must be f32[rows, 3], but 'wide.npy' holds f64[1, 3]"));
  EXPECT_THAT(shell("tilewright run model.onnx --input x=gone.npy -o out"), fails(1, "gone.npy"));
}

TEST_F(Commands, InspectListsKernelsOrWhatIsUnsupported) {
  EXPECT_THAT(shell("tilewright inspect conv.onnx").out,
              AllOf(ContainsRegex(R"(\(Conv\), .*\(Sigmoid\))"), HasSubstr("of workspace")));
  write_model("odd.onnx", port("input", "x", {"1"}) + port("output", "y", {"1"}) +
                              "node { name: 'mystery' op_type: 'Warp' input: 'x' output: 'y' }");
  EXPECT_THAT(shell("tilewright inspect odd.onnx").out, ContainsRegex("Warp +mystery"));
  EXPECT_THAT(shell("tilewright compile odd.onnx -o net"), fails(1, "mystery"));
}

TEST_F(Commands, BenchTimesTheModelAndEachKernel) {
  const Outcome timed = shell("tilewright bench conv.onnx --time 0.1s");
  ASSERT_THAT(timed, succeeds());
  EXPECT_THAT(timed.out,
              ContainsRegex(R"(0 +[0-9.]+ [um]s +[0-9.]+% +[0-9.]+ .* default .*f32.*\(Conv\))"));
  EXPECT_THAT(timed.out, ContainsRegex("Time: +[0-9.]+ [um]s, [0-9.]+ GFLOP/s"));
}

TEST_F(Commands, TheCommandThatTuneSuggestsUsesItsRecords) {
  const Outcome tuned = shell("tilewright tune conv.onnx --db 'my records' --time 2s --threads 1");
  ASSERT_THAT(tuned, succeeds());
  const size_t next = tuned.out.find("tilewright compile");
  ASSERT_NE(next, std::string::npos) << tuned;
  EXPECT_THAT(shell(tuned.out.substr(next)).out, HasSubstr("all from tuning records"));
}

TEST_F(Commands, WrongUsageIsStatusTwo) {
  for (const std::string arguments :
       {"", "compile", "compile model.onnx", "compile model.onnx -o net --frobnicate",
        "inspect model.onnx -O3", "inspect model.onnx --emit pdf", "inspect model.onnx --dim rows",
        "inspect model.onnx --dim rows=-1", "inspect model.onnx --dim rows=1 --dim rows=2",
        "inspect model.onnx --shape x=1x", "inspect model.onnx --threads many", "tune model.onnx",
        "tune model.onnx --db d --time 5", "tune model.onnx --db d --time infs"}) {
    EXPECT_THAT(shell("tilewright " + arguments), fails(2, "wrong usage")) << arguments;
  }
  EXPECT_THAT(shell("tilewright compiel"), fails(2, "did you mean 'compile'?"));
  EXPECT_THAT(shell("tilewright compile --help").out, HasSubstr("Example: tilewright compile"));
}

TEST_F(Commands, ARefusalIsStatusOne) {
  const std::vector<std::pair<std::string, std::string>> refusals = {
      {"compile gone.onnx -o net", "gone.onnx"},
      {"compile model.onnx -o out/my-net.so", "try -o 'out/my_net'"},
      {"compile model.onnx -o x.npy/net", "cannot write to the folder 'x.npy'"},
      {"compile model.onnx -o net --db gone.jsonl", "gone.jsonl"},
      {"compile model.onnx -o net --dim row=1", "did you mean 'rows'?"},
      {"compile model.onnx -o net --dim rows=9223372036854775807", "model.onnx"},
      {"compile model.onnx -o net --target hots", "did you mean 'host'?"},
      {"bench model.onnx --sample rows=4000000000000", "not enough memory"},
      {"tune model.onnx --db d -O0", "nothing to tune"},
      {"inspect model.onnx >/dev/full", "cannot write to standard output"}};
  for (const auto& [arguments, message] : refusals) {
    EXPECT_THAT(shell("tilewright " + arguments), fails(1, message)) << arguments;
  }
}

TEST_F(Commands, AClosedPipeIsNotAFailure) {
  EXPECT_THAT(shell("exec 3> >(true); wait $!; tilewright inspect model.onnx >&3"), succeeds());
}

TEST_F(Commands, AFailureLeavesEarlierFilesAsTheyWere) {
  ASSERT_THAT(shell("tilewright compile model.onnx -o out/net && cp -r out before"), succeeds());
  for (const char* kilobytes : {"1", "8"}) {  // The header fails, then the archive.
    EXPECT_THAT(
        shell(std::string("ulimit -f ") + kilobytes + "; tilewright compile conv.onnx -o out/net"),
        fails(1, "cannot write"));
  }
  EXPECT_THAT(shell("mkdir {out,before}/net.s; tilewright compile conv.onnx -o out/net --emit asm"),
              fails(1, "not a file"));
  EXPECT_THAT(shell("diff -r before out"), succeeds());
}

TEST_F(Commands, NoOutputReplacesAnInput) {
  write("k.te", "input x: f32[1, 3]\nconst w = load(\"y.npy\")\noutput y = x * w\n");
  write("notes.json", "{\n  \"version\": 1\n}\n");
  ASSERT_THAT(
      shell("cp x.npy y.npy && ln -s k.te link && mkdir before && cp k.te y.npy notes.json before"),
      succeeds());
  for (const std::string arguments :
       {"tune k.te --time 1s --db k.te", "tune k.te --time 1s --db link",
        "tune k.te --time 1s --db notes.json", "tune k.te --time 1s --db y.npy",
        "bench k.te --time 0.1s --json k.te", "bench k.te --time 0.1s --report y.npy",
        "compile k.te -o other --depfile y.npy", "run k.te --input x=x.npy -o .",
        "run model.onnx --input x=y.npy -o .",
        "db merge $SOURCE/tests/data/tuning/format1.jsonl -o k.te"}) {
    EXPECT_THAT(shell("tilewright " + arguments).err, ContainsRegex("overwrite|database"))
        << arguments;
    EXPECT_THAT(shell("for f in k.te y.npy notes.json; do cmp $f before/$f || exit; done"),
                succeeds())
        << arguments;
  }
}

TEST_F(Commands, ATerminatedCompileLeavesNothingBehind) {
  write("wide.te", "input x: f32[1, 4096]\nconst w = load(\"w.npy\")\noutput y = matmul(x, w)\n");
  write("w.npy", encode_npy(random_array(DType::F32, {4096, 4096}, 1)));
  const Outcome ended = shell(R"sh(
    mkdir out
    tilewright compile wide.te -o out/net &
    until [ -n "$(find out -type f)" ]; do :; done
    kill -TERM $!; wait $!; echo $?; ls -A out)sh");
  EXPECT_THAT(ended.out, testing::Not(HasSubstr(".tilewright")));
  EXPECT_THAT(ended.out, testing::StartsWith("143\n"));
}

TEST_F(Commands, ALongChainOfOperatorsNeedsNoLargeStackFromTheShell) {
  std::string graph = port("input", "t0", {"1", "3"}) + port("output", "t3000", {"1", "3"});
  for (int i = 0; i < 3000; ++i) {
    graph += "node { op_type: 'Add' input: ['t0', 't" + std::to_string(i) + "'] output: 't" +
             std::to_string(i + 1) + "' } ";
  }
  write_model("chain.onnx", graph);
  ASSERT_THAT(shell("ulimit -s 256; tilewright run chain.onnx --input t0=x.npy -o ."), succeeds());
  EXPECT_THAT(read_npy(path("t3000.npy")).reals(), ElementsAre(3001, 6002, 9003));
}

class DumpPasses : public Sandbox {};

TEST_F(DumpPasses, WritesTheGraphAndTheLoopsAfterEachPass) {
  write("k.te", "input x: f32[4, 64]\noutput y[i: 4] = sum[k: 64](x[i, k]) * (1 + 2)\n");
  ASSERT_THAT(shell("tilewright compile k.te -o net --dump-passes 'a folder'"), succeeds());
  EXPECT_THAT(read("a folder/graph.00.import.txt"), testing::HasSubstr("sum[k: 64]"));
  EXPECT_THAT(shell("cat 'a folder'/graph.*.fuse_stages.txt").out,
              testing::HasSubstr("# kernel 0"));
  EXPECT_THAT(read("a folder/net_kernel_0.00.lower.txt"), testing::HasSubstr("unrolled for"));
  EXPECT_THAT(shell("cat 'a folder'/net_kernel_0.*.unroll_loops.txt").out,
              testing::Not(testing::HasSubstr("unrolled for")));
  EXPECT_THAT(shell("tilewright compile k.te -o net --dump-passes k.te").err,
              testing::HasSubstr("cannot write"));
}

TEST_F(DumpPasses, GivesTheFormsThatTheArchitecturePageShows) {
  const std::string page = shell("cat $SOURCE/docs/architecture.md").out;
  const size_t start = page.find("# shift.te");
  write("shift.te", page.substr(start, page.find("```", start) - start));
  const size_t command = page.find("tilewright compile shift.te");
  ASSERT_THAT(shell(page.substr(command, page.find('\n', command) - command)), succeeds());
  for (const char* file :
       {"passes/graph.29.fuse_stages.txt", "net.schedule", "passes/net_kernel_0.00.lower.txt",
        "passes/net_kernel_0.04.partition_loops.txt"}) {
    const std::string form = read(file);
    ASSERT_THAT(form, testing::HasSubstr("kernel")) << file;
    EXPECT_THAT(page, testing::HasSubstr(form.substr(0, form.find_last_not_of('\n'))));
  }
}

}  // namespace
}  // namespace tilewright
