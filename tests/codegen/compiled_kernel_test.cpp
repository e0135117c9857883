#include "codegen/compiled_kernel.h"

#include <gmock/gmock.h>

#include "codegen/llvm/targets.h"
#include "ir/error.h"
#include "schedules/lower.h"
#include "te/tensor.h"

namespace tilewright {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

Function doubling(int64_t lanes) {
  const Tensor x = placeholder("x", DType::F32, {lanes});
  const Tensor y = compute("y", {lanes}, [&](const Index& i) { return x(i) * 2; });
  return lower(Schedule(collect({y})).apply(steps::Vectorize{{"y", "i"}}), "twice").function;
}

TEST(KernelObject, UsesWholeRegistersEvenWhereLlvmPrefersHalves) {
  const Target target = resolve_target("llvm -mtriple=x86_64 -mcpu=skylake-avx512", 1);
  const KernelObject object = compile_kernel(doubling(16), target, {.assembly = true});
  EXPECT_THAT(object.assembly, HasSubstr("%zmm"));
  EXPECT_THAT(object.assembly, Not(HasSubstr("%ymm")));
}

TEST(KernelObject, ListingsDoNotChangeTheCode) {
  const Target target = resolve_target("aarch64", 1);
  const KernelObject listed = compile_kernel(doubling(4), target, {true, true, true});
  EXPECT_THAT(listed.loops, HasSubstr("twice"));
  EXPECT_THAT(listed.llvm, HasSubstr("<4 x float>"));
  EXPECT_THAT(listed.assembly, HasSubstr(".4s"));
  EXPECT_EQ(listed.bytes, compile_kernel(doubling(4), target).bytes);
}

TEST(CompiledKernel, RefusesArraysOfAnotherSize) {
  CompiledKernel kernel(compile_kernel(doubling(4), resolve_target("host", 1)), 1);
  EXPECT_THAT([&] { kernel.bind({Array(DType::F32, {4})}, {Array(DType::F32, {3})}); },
              ThrowsMessage<UserError>(HasSubstr("'y' is f32[3], but f32[4] is expected")));
}

TEST(CompiledKernel, ReportsAFailedCheckAndRunsAgain) {
  const Var count = Var::size("count");
  const Tensor table = placeholder("table", DType::F32, {3});
  const Tensor ids = placeholder("ids", DType::I64, {count});
  const Tensor found = compute("found", {count}, [&](const Index& i) {
    return table(checked_index(ids(i), 3, "no such row"));
  });
  const Lowered lowered = lower(Schedule(collect({found}, {table, ids})), "look_up");
  CompiledKernel kernel(compile_kernel(lowered.function, resolve_target("host", 1)), 1);
  Array rows = Array::of_integers(DType::I64, {2}, {2, 3});
  const Array result(DType::F32, {2});
  kernel.bind({Array::of_reals(DType::F32, {3}, {10, 20, 30}), rows}, {result}, {{count, 2}});

  EXPECT_THAT([&] { kernel.run(); }, ThrowsMessage<UserError>(HasSubstr("no such row")));
  rows.set(1, Scalar::from_integer(DType::I64, 0));
  kernel.run();
  EXPECT_THAT(result.reals(), ElementsAre(30, 10));
}

}  // namespace
}  // namespace tilewright
