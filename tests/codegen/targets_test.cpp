#include "codegen/llvm/targets.h"

#include <gmock/gmock.h>

#include "ir/error.h"
#include "ir/support.h"

namespace tilewright {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Targets, KnowTheirRegisterFiles) {
  const auto registers = [](const std::string& spelling) {
    const Target target = resolve_target(spelling, 1);
    return std::pair(target.core.vector_bytes, target.core.vector_registers);
  };
  EXPECT_EQ(registers("x86-64-v3"), std::pair(32, 16));
  EXPECT_EQ(registers("x86-64-v4"), std::pair(64, 32));
  EXPECT_EQ(registers("aarch64"), std::pair(16, 32));
  EXPECT_EQ(registers("llvm -mtriple=x86_64-linux-gnu -mcpu=core-avx2"), std::pair(32, 16));
  EXPECT_EQ(registers("llvm -mtriple=x86_64 -mcpu=cascadelake -mattr=-avx512f"), std::pair(32, 16));
  EXPECT_EQ(registers("llvm -mtriple=x86_64 -mcpu=nehalem"), std::pair(16, 16));
}

TEST(Targets, HaveOneNameForAllTheirSpellings) {
  EXPECT_EQ(resolve_target("llvm -mtriple=x86_64-pc-linux-gnu  -mcpu=x86-64-v3", 1).name,
            "x86-64-v3");
  EXPECT_EQ(resolve_target("llvm -mtriple=aarch64-linux-gnu", 1).name, "aarch64");
  EXPECT_EQ(resolve_target("llvm -mattr=+fma,+avx2 -mcpu=nehalem -mtriple=x86_64", 1).name,
            "llvm -mcpu=nehalem -mattr=+avx2,+fma");
}

TEST(Targets, SeveralLevelsComeHighestFirst) {
  const auto cpus =
      map_each(resolve_targets("x86-64-v3,x86-64-v4,x86-64-v3", 1), std::mem_fn(&Target::cpu));
  EXPECT_THAT(cpus, testing::ElementsAre("x86-64-v4", "x86-64-v3"));
}

TEST(Targets, TheHostIsNamedAfterItsProcessorAndRunsHere) {
  const Target host = resolve_target("host", 0);
  EXPECT_GE(host.threads, 1);
  EXPECT_TRUE(runs_here(host));
  const Target again = resolve_target(host.name, 3);
  EXPECT_EQ(again.cpu, host.cpu);
  EXPECT_EQ(again.features, host.features);
  EXPECT_EQ(again.threads, 3);
}

TEST(Targets, AnotherArchitectureDoesNotRunHere) {
  const Target other =
      resolve_target(is_aarch64(resolve_target("host", 1)) ? "x86-64-v3" : "aarch64", 1);
  EXPECT_THAT([&] { check_runs_here(other); },
              ThrowsMessage<UserError>(HasSubstr("cannot run on this machine")));
}

TEST(Targets, RefusalsSayWhatToWriteInstead) {
  const std::vector<std::pair<std::string, std::string>> refusals = {
      {"x86_64-v3", "did you mean 'x86-64-v3'?"},
      {"", "use host, x86-64-v3"},
      {"cuda:", "as in cuda:sm_75"},
      {"cuda:sm_81", "no known compute capability"},
      {"x86-64-v3,aarch64", "but not 'aarch64'"},
      {",", "but not ','"},
      {"llvm -mtriple=x86_64 -mcpu=core-avx3", "did you mean 'core-avx"},
      {"llvm -mtriple=x86_64 -mattr=+avx22", "did you mean 'avx2'?"},
      {"llvm -mtriple=x86_64 -mcpu=pentium4", "not a 64-bit processor"},
      {"llvm -mtriple=x86_64 -mattr=-sse", "not a 64-bit processor with SSE2"},
      {"llvm -mtriple=x86_64-apple-darwin", "-mtriple must be x86_64-linux-gnu"},
      {"llvm -libs=mkl", "use -mcpu=CPU"}};
  for (const auto& refusal : refusals) {
    EXPECT_THAT([&] { resolve_target(refusal.first, 1); },
                ThrowsMessage<UserError>(HasSubstr(refusal.second)));
  }
  EXPECT_THAT([] { resolve_target("host", -1); }, ThrowsMessage<UserError>(HasSubstr("threads")));
}

}  // namespace
}  // namespace tilewright
