// How many threads a call gets, on a clock that the test turns itself.

#include "runtime/contention.h"

#include <gtest/gtest.h>

namespace tilewright {
namespace {

constexpr int64_t kMillisecond = 1'000'000;

class Contention : public testing::Test {
 protected:
  static constexpr int kCores = 4;

  /// Makes calls of 4 ms for that long, while other programs keep `busy_cores` and so get half of
  /// their time. Returns the share of the calls that had `wanted` threads.
  double share_with(int wanted, int64_t milliseconds, int busy_cores) {
    const int64_t calls = milliseconds / 4;
    int64_t matches = 0;
    for (int64_t i = 0; i < calls; ++i) {
      const int threads = tw_threads_to_use(&state_, now_);
      if (threads == wanted) ++matches;
      call(4, 2 * std::max(threads + busy_cores - kCores, 0));
    }
    return static_cast<double>(matches) / static_cast<double>(calls);
  }

  void call(int64_t milliseconds, int64_t lost_milliseconds) {
    now_ += milliseconds * kMillisecond;
    if (state_.threads == 1) return;
    tw_record_call(&state_, milliseconds * kMillisecond, lost_milliseconds * kMillisecond, now_);
  }

 private:
  tw_contention state_{.most_threads = kCores, .threads = kCores};
  int64_t now_ = 0;
};

TEST_F(Contention, AnIdleMachineKeepsAllThreadsThroughAHiccup) {
  EXPECT_EQ(share_with(kCores, 100, 0), 1);
  call(8, 4);
  EXPECT_EQ(share_with(kCores, 1000, 0), 1);
}

TEST_F(Contention, ABusyCoreCostsAThreadUntilItIsFreeAgain) {
  share_with(kCores, 200, 1);
  EXPECT_GT(share_with(kCores - 1, 10'000, 1), 0.99);
  share_with(kCores, 1100, 0);
  EXPECT_EQ(share_with(kCores, 1000, 0), 1);
}

TEST_F(Contention, OneThreadAlwaysRemains) {
  share_with(1, 500, kCores + 3);
  EXPECT_GT(share_with(1, 10'000, kCores + 3), 0.99);
}

}  // namespace
}  // namespace tilewright
