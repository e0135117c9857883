// The target cuda, from the command line to a C program, with the simulator as the driver.

#include "tests/cases.h"
#include "tests/cli/caller.h"

namespace tilewright {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const std::string kSimulated = "LD_LIBRARY_PATH='" TILEWRIGHT_SIMULATOR "' ";

class CudaCase : public Caller, public testing::WithParamInterface<std::filesystem::path> {
 protected:
  void check(const std::string& flags) {
    ASSERT_THAT(compile_case(GetParam(), flags), succeeds());
    ASSERT_THAT(build("gcc", "net.a -ldl"), succeeds());
    emulator = kSimulated;
    check_case(GetParam());
  }
};

TEST_P(CudaCase, RunsOnTheSimulator) { check("--target cuda:sm_80"); }
TEST_P(CudaCase, RunsWithPlainSchedules) { check("--target cuda:sm_75 -O0"); }

TEST_P(CudaCase, AssemblesWithoutSpills) {
  if (shell("command -v ptxas").status != 0) GTEST_SKIP() << "ptxas is not installed";
  for (const std::string sm : {"sm_80", "sm_90"}) {
    ASSERT_THAT(compile_case(GetParam(), "--emit ptx --target cuda:" + sm), succeeds());
    EXPECT_THAT(shell("ptxas --warn-on-spills --warning-as-error net.ptx -arch " + sm), succeeds());
  }
}

INSTANTIATE_TEST_SUITE_P(Stored, CudaCase, testing::ValuesIn(cases_that_compile()),
                         [](const auto& test) { return case_name(test.param); });

class Cuda : public Caller {
 protected:
  void SetUp() override {
    write_scaling_model("twice.onnx", "rows", 2);
    ASSERT_THAT(shell("cp $SOURCE/tests/data/tuning/model.te . && "
                      "program=$(which tilewright); PATH= $program compile twice.onnx --target "
                      "cuda:sm_80 -o net"),
                succeeds());
  }
};

TEST_F(Cuda, ALibraryNeedsNothingButLibc) {
  EXPECT_EQ(shell("objdump -p net.so | awk '/NEEDED/ { print $2 }' | xargs").out,
            "libdl.so.2 libm.so.6 libc.so.6\n");
  EXPECT_EQ(shell("nm -Dj --defined-only net.so | xargs").out,
            "net_call net_create net_destroy net_error net_run net_set_stream net_signature "
            "net_synchronize\n");
  EXPECT_THAT(build("gcc", "./net.so"), succeeds());
}

// A linker drops a library that only weak references need, and older glibc has dlopen in libdl.
TEST_F(Cuda, TheArchiveInsistsOnDlopen) {
  EXPECT_EQ(shell("nm -u net.a | grep -E ' dl(open|sym)$' | xargs").out, "U dlopen U dlsym\n");
}

TEST_F(Cuda, CreateSaysWhatIsMissing) {
  ASSERT_THAT(build("gcc", "net.a -ldl"), succeeds());
  const auto reason = [&](const std::string& environment) {
    emulator = environment;
    return refusal({Array(DType::F32, {1, 3})}, 1);
  };
  EXPECT_THAT(reason(kSimulated + "CUDA_VISIBLE_DEVICES="), HasSubstr("finds no device"));
  EXPECT_THAT(reason(kSimulated + "SIMULATED_COMPUTE_CAPABILITY=75"),
              HasSubstr("needs sm_80, but the PTX simulator is sm_75"));
  ASSERT_THAT(shell("mkdir old broken && touch broken/libcuda.so.1 && gcc -shared -xc /dev/null -o "
                    "old/libcuda.so.1"),
              succeeds());
  EXPECT_THAT(reason("LD_LIBRARY_PATH=old"), HasSubstr("the CUDA driver lacks cuInit"));
  EXPECT_THAT(reason("LD_LIBRARY_PATH=broken"), HasSubstr("there is no CUDA driver"));
  EXPECT_THAT(shell("LD_LIBRARY_PATH=broken tilewright bench twice.onnx --target cuda:sm_80"),
              fails(1, "there is no CUDA driver"));
}

TEST_F(Cuda, TakesACallersMemoryAndStream) {
  const Outcome ran = shell(
      "gcc -std=c99 -Wall -Werror -I. $SOURCE/tests/cli/programs/device_tensors.c net.a "
      "-L'" TILEWRIGHT_SIMULATOR "' -lcuda -ldl && " +
      kSimulated + "./a.out");
  EXPECT_EQ(ran.out,
            "aligned: 0 2 12\nunaligned: 0 2 12\nallocated again: 0\ndescribed: device 1, 12\n"
            "input 'x' is marked kDLCUDA, but its data is not device memory\nlost stream: 4\n"
            "default stream: 0 2 12\nleaked: 0, same context: 1\n")
      << ran;
}

TEST_F(Cuda, TunesAndNeverPassesTheSimulatorOffAsAGpu) {
  const std::string model = " model.te --target cuda:sm_80 --db records";
  const Outcome tuned = shell(kSimulated + "tilewright tune --time 4s" + model);
  ASSERT_THAT(tuned, succeeds());
  EXPECT_THAT(tuned.out, HasSubstr("Target:  cuda:sm_80 on a simulator\n"));
  EXPECT_THAT(tuned.err, Not(HasSubstr("candidates")));
  EXPECT_THAT(read("records"), HasSubstr(R"("verdict":"timed")"));
  EXPECT_EQ(shell(R"(grep -o '"target":"[^"]*"' records | sort -u)").out,
            "\"target\":\"cuda:sm_80 on a simulator\"\n");

  EXPECT_THAT(shell(kSimulated + "tilewright verify" + model), succeeds());
  EXPECT_THAT(shell(kSimulated + "tilewright bench --time 0.1s" + model).out,
              AllOf(HasSubstr("on a simulator"), HasSubstr("all from tuning records")));
  const Outcome compiled = shell("tilewright compile -o tuned" + model);
  EXPECT_THAT(compiled.out, HasSubstr("had no tuning record"));
  EXPECT_THAT(compiled.err, HasSubstr("not used"));
}

TEST_F(Cuda, APrintedScheduleGivesTheSameLibrary) {
  EXPECT_THAT(shell(R"(flags="--target cuda:sm_80 --tf32 --emit schedule"
                       tilewright compile model.te $flags -o one/net && cat one/net.schedule >>model.te &&
                       tilewright compile model.te $flags -o two/net && diff -r one two)"),
              succeeds());
}

TEST_F(Cuda, AnImportedHalfPrecisionProductTakesTensorCores) {
  const std::string model =
      "$SOURCE/tests/data/cases/faults/store_overrun_f16_matmul_wide/model.onnx";
  ASSERT_THAT(shell("tilewright compile " + model + " --target cuda:sm_80 --emit ptx -o half"),
              succeeds());
  EXPECT_THAT(read("half.ptx"), HasSubstr("mma.sync"));
}

TEST_F(Cuda, VerifyAllowsForTheRoundingToTf32) {
  write("product.te", "input a: f32[64, 300]\ninput b: f32[300, 64]\noutput y = matmul(a, b)\n");
  const std::string verify = kSimulated + "tilewright verify product.te --target cuda --tf32";
  EXPECT_THAT(shell(verify), succeeds());
  EXPECT_THAT(shell(verify + " --rtol 1e-4"), fails(1, "differs"));
}

TEST_F(Cuda, AttentionOfAnOpenLengthTakesTensorCores) {
  write("open.te", "input q: f16[1, 2, S, 64]\noutput y = attention(q, q, q, is_causal=1)\n");
  ASSERT_THAT(
      shell(kSimulated + "tilewright verify open.te --target cuda:sm_80 --sample S=77 --emit ptx"),
      succeeds());
  EXPECT_THAT(read("open.ptx"), HasSubstr("mma.sync"));
}

TEST_F(Cuda, TheBareTargetIsThisGpu) {
  EXPECT_THAT(
      shell(kSimulated +
            "SIMULATED_COMPUTE_CAPABILITY=90 tilewright compile twice.onnx --target cuda -o here")
          .out,
      HasSubstr("cuda:sm_90+sms=48\n"));
  EXPECT_THAT(
      shell(kSimulated + "CUDA_VISIBLE_DEVICES= tilewright compile twice.onnx -o x --target cuda"),
      fails(1, "as in cuda:sm_80"));
  EXPECT_THAT(shell("tilewright compile twice.onnx -o x --target cuda:sm_80+sms=0"),
              fails(1, "+sms=N"));
}

TEST_F(Cuda, RefusesFlagsThatDoNotFit) {
  EXPECT_THAT(shell("tilewright compile model.te -o x --target cuda:sm_70"),
              fails(1, "from 7.5 on"));
  EXPECT_THAT(shell("tilewright compile model.te -o x --emit ptx"),
              fails(1, "--target cuda:sm_80"));
  EXPECT_THAT(shell("tilewright compile model.te -o x --tf32"), fails(2, "--tf32 is for a GPU"));
}

}  // namespace
}  // namespace tilewright
