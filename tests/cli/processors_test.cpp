// Libraries for other processors than this one, run under qemu-user.

#include "tests/cases.h"
#include "tests/cli/caller.h"
#include "tests/cli/case_checks.h"

namespace tilewright {
namespace {

using testing::HasSubstr;

const std::string kForX86 = "gcc -fopenmp";

class OtherProcessor : public EmulatedCaller,
                       public testing::WithParamInterface<std::filesystem::path> {};

TEST_P(OtherProcessor, Aarch64) {
  ASSERT_THAT(compile_case(GetParam(), "--target aarch64"), succeeds());
  ASSERT_THAT(build_for_aarch64(), succeeds());
  check_case(GetParam());
}

INSTANTIATE_TEST_SUITE_P(Stored, OtherProcessor, testing::ValuesIn(cases_that_compile()),
                         [](const auto& test) { return case_name(test.param); });

class SeveralLevels : public EmulatedCaller {
 protected:
  const std::filesystem::path folder =
      TILEWRIGHT_SOURCE_DIR "/tests/data/cases/layout/blocked_concat_split";
};

TEST_F(SeveralLevels, EachProcessorGetsCodeThatItCanRun) {
  ASSERT_THAT(compile_case(folder, "--target x86-64-v2,x86-64-v3,x86-64-v4"), succeeds());
  for (const char* library : {"net.a", "net.so -Wl,-rpath,$PWD"}) {
    ASSERT_THAT(build(kForX86, library), succeeds());
    for (const char* processor : {"", "qemu-x86_64 -cpu Haswell", "qemu-x86_64 -cpu Nehalem"}) {
      SCOPED_TRACE(processor);
      emulator = processor;
      check_case(folder);
    }
  }
}

TEST_F(SeveralLevels, TheHighestThatRunsIsTaken) {
  ASSERT_THAT(compile_case(folder, "--target x86-64-v2,x86-64-v3,x86-64-v4"), succeeds());
  ASSERT_THAT(build(kForX86, "net.a"), succeeds());
  emulator = "qemu-x86_64 -cpu Haswell -d in_asm -D translated";
  check_case(folder);
  EXPECT_EQ(shell("grep -o 'IN: net.*kernel' translated | sort -u").out, "IN: net_v3_kernel\n");
}

TEST_F(SeveralLevels, CreateSaysWhatAnOlderProcessorLacks) {
  const std::vector<Array> inputs = read_tensors(folders_in(folder).front(), "input");
  for (const auto& [levels, processor, missing] : {std::tuple{"x86-64-v4", "Haswell", "avx512f"},
                                                   {"x86-64-v3,x86-64-v4", "Nehalem", "avx2"}}) {
    ASSERT_THAT(compile_case(folder, std::string("--target ") + levels), succeeds());
    ASSERT_THAT(build(kForX86, "net.a"), succeeds());
    emulator = std::string("qemu-x86_64 -cpu ") + processor;
    EXPECT_THAT(refusal(inputs, 1), HasSubstr(std::string("this library needs ") + missing));
  }
}

}  // namespace
}  // namespace tilewright
