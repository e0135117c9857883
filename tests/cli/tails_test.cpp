// A loop's last, partial vector touches nothing beyond its tensor, whatever the type and the
// target.

#include "codegen/llvm/targets.h"
#include "driver/tilewright.h"
#include "te/interpreter.h"
#include "tests/cli/caller.h"

namespace tilewright {
namespace {

class Tails : public Caller, public testing::WithParamInterface<std::tuple<DType, std::string>> {
 protected:
  [[nodiscard]] Outcome build_with_guard(const std::string& target, bool is_after) {
    const std::string flag = fmt::format("-DGUARD_AFTER={:d}", is_after);
    if (target == "aarch64") return build_for_aarch64(flag);
    return build("gcc -fopenmp " + flag, target == "c" ? "net.c" : "net.a");
  }
};

TEST_P(Tails, StayBetweenGuardPages) {
  const auto& [type, name] = GetParam();
  const Target target = resolve_target(name, 1);
  if (name.starts_with("x86") && !runs_here(target)) GTEST_SKIP() << "this processor is too old";
  if (name == "aarch64" && !has_emulators()) GTEST_SKIP() << "qemu-user is not installed";

  // Every tail after one whole vector, and a few alone. The last input has a symbolic length.
  const int64_t lanes = std::max(target.core.vector_bytes, 16) / std::min(byte_size(type), 4);
  std::vector<int64_t> lengths = {1, 2, 3};
  for (int64_t tail = 1; tail <= lanes; ++tail) lengths.push_back(lanes + tail);
  std::vector<Tensor> inputs = map_each(lengths, [&](int64_t length) {
    return placeholder(fmt::format("x{}", length), type, {length});
  });
  inputs.push_back(placeholder("open", type, {Var::size("n")}));
  const std::vector<Tensor> outputs = map_each(inputs, [&](const Tensor& x) {
    return compute("y", x.shape(),
                   [&](const Index& i) { return cast(type, 1 - cast(DType::F32, x(i))); });
  });
  Pipeline(inputs, outputs).write_library(path("net"), {.target = name, .threads = 1});

  const Program program = collect(outputs, inputs);
  std::vector<Array> arrays =
      map_each(lengths, [&](int64_t length) { return random_array(type, {length}, length); });
  for (const bool is_after : {true, false}) {
    ASSERT_THAT(build_with_guard(name, is_after), succeeds());
    for (size_t i = 0; i < (is_after ? lengths.size() : 1); ++i) {
      std::vector<Array> given = arrays;
      given.push_back(arrays[i]);
      const std::vector<Array> expected = interpret(program, given);
      const auto values = std::mem_fn(&Array::reals);
      ASSERT_EQ(map_each(call(given, expected), values), map_each(expected, values))
          << "with n = " << lengths[i];
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    Every, Tails,
    testing::Combine(testing::Values(DType::F16, DType::BF16, DType::F32, DType::F64, DType::I8,
                                     DType::I16, DType::I32, DType::I64, DType::U8, DType::U16,
                                     DType::U32, DType::U64, DType::Bool),
                     testing::Values("x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64", "c")),
    [](const auto& test) {
      std::string name =
          fmt::format("{}_{}", to_string(std::get<0>(test.param)), std::get<1>(test.param));
      std::ranges::replace(name, '-', '_');
      return name;
    });

class LastLane : public Caller, public testing::WithParamInterface<std::tuple<const char*, int>> {};

TEST_P(LastLane, OfANarrowedVectorLeavesTheNextRowAlone) {
  const auto& [type, lanes] = GetParam();
  write("rows.te", fmt::format(R"(
      input x: f32[3, 17]
      let q[i: 3, j: 17] = {}(round(x[i, j] * 50 + 100))
      output y[i: 3, j: 17] = q[2 - i, j]
      schedule y {{
        split(q.j, {}) -> vector, lane
        reorder(q, vector, i, lane)
        vectorize(q.lane)
      }})",
                               type, lanes));
  EXPECT_THAT(shell("tilewright verify rows.te --atol 0"), succeeds());
}

INSTANTIATE_TEST_SUITE_P(Every, LastLane,
                         testing::Combine(testing::Values("u8", "u16"), testing::Values(16, 32)));

}  // namespace
}  // namespace tilewright
