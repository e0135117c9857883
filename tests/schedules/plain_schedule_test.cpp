// What happens when a default schedule is refused.

#include <gmock/gmock.h>

#include <cstdlib>

#include "ir/error.h"
#include "schedules/lower.h"
#include "schedules/space.h"
#include "te/ops/ops.h"

namespace tilewright {
namespace {

class PlainSchedule : public testing::Test {
 protected:
  ~PlainSchedule() override { setenv("TILEWRIGHT_STRICT", "1", 1); }

  Schedule after_a_refusal() {
    const Tensor x = placeholder("x", DType::F32, {Var::size("n")});
    const Program kernel =
        collect({compute("y", {x.shape()[0]}, [&](const Index& i) { return x(i) * 2; })}, {x});
    const auto unroll_an_open_loop = [&] {
      Schedule schedule(kernel);
      schedule.apply(steps::Unroll{{"y", schedule.stages().back().axis_names.front()}});
      return schedule;
    };
    return schedule_or_plain(kernel, Target{}, unroll_an_open_loop, &warning);
  }

  std::string warning;
};

TEST_F(PlainSchedule, TakesItsPlaceWithAWarning) {
  unsetenv("TILEWRIGHT_STRICT");
  EXPECT_NO_THROW(lower(after_a_refusal(), "kernel"));
  EXPECT_THAT(warning, testing::HasSubstr("the default schedule for 'y' is refused"));
}

TEST_F(PlainSchedule, IsAFailureInTheTests) {
  setenv("TILEWRIGHT_STRICT", "1", 1);
  EXPECT_THROW(after_a_refusal(), InternalError);
}

}  // namespace
}  // namespace tilewright
