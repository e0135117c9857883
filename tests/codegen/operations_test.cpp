// Each basic operation, compiled as scalars and as vectors, against `evaluate` on extreme values.
#include <gtest/gtest.h>

#include <cmath>

#include "codegen/compiled_kernel.h"
#include "codegen/llvm/targets.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "tests/operations.h"

namespace tilewright {
namespace {

class Operations : public testing::TestWithParam<DType> {};

TEST_P(Operations, MeanTheSameWhenCompiled) {
  const std::vector<Scalar> values = extremes(GetParam());
  Array data(GetParam(), {std::ssize(values)});
  for (int64_t i = 0; i < data.size(); ++i) data.set(i, values[i]);
  const Tensor a = placeholder("a", data.type(), data.shape());
  const Tensor b = placeholder("b", data.type(), data.shape());
  const Program program = collect(all_results(a, b), {a, b});
  const std::vector<Array> wanted = interpret(program, {data, data});

  const Target target = resolve_target("host", 1);
  for (const bool is_vectorized : {false, true}) {
    Schedule schedule(program);
    for (const Buffer& output : program.outputs) {
      const std::string name = schedule.stage(output).name;
      if (is_vectorized)
        schedule.apply(
            {steps::Split{{name, "j"}, std::min(target.lanes(data.type()), 16), "jo", "ji"},
             steps::Vectorize{{name, "ji"}}});
    }
    const std::vector<Array> got = compile_and_run(schedule, target, {data, data});
    for (size_t k = 0; k < got.size(); ++k) {
      for (int64_t i = 0; i < got[k].size(); ++i) {
        const Scalar x = got[k].at(i);
        const Scalar y = wanted[k].at(i);
        ASSERT_TRUE(x == y || (std::isnan(x.real()) && std::isnan(y.real())))
            << to_string(program.stage(program.outputs[k]).values()[0]) << " of "
            << to_string(values[i / data.size()]) << " and " << to_string(values[i % data.size()])
            << " is " << to_string(x) << ", not " << to_string(y);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Types, Operations, testing::ValuesIn(all_types()),
                         [](const auto& test) { return std::string(to_string(test.param)); });

}  // namespace
}  // namespace tilewright
