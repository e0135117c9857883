// A library's threads, in a process that forks or has OMP_NUM_THREADS set.

#include "tests/cli/sandbox.h"

namespace tilewright {
namespace {

class Threads : public Sandbox {
 protected:
  /// Returns the number of threads that tests/cli/programs/forks.c ends up with.
  [[nodiscard]] std::string run(const std::string& target, const std::string& link,
                                const std::string& environment) const {
    write("square.te", "input x: f32[256, 256]\noutput y = matmul(x, x)\n");
    const Outcome ran =
        shell("tilewright compile square.te -o net --threads 2 --target " + target + " >&2 && " +
              link + " -I. $SOURCE/tests/cli/programs/forks.c " +
              (target == "c" ? "net.c" : "net.a") + " -fopenmp -lm && " + environment + " ./a.out");
    EXPECT_THAT(ran, succeeds());
    return ran.out;
  }
};

TEST_F(Threads, ContextsWorkInForkedChildren) {
  EXPECT_EQ(run("host", "gcc", "OMP_NUM_THREADS=3"), "3");
  EXPECT_EQ(run("host", TILEWRIGHT_CLANG, "OMP_NUM_THREADS=3"), "3");
  EXPECT_EQ(run("c", "gcc", "OMP_NUM_THREADS=3"), "3");
}

TEST_F(Threads, TheDefaultFollowsOmpNumThreads) {
  EXPECT_EQ(run("host", "gcc", "OMP_NUM_THREADS=1"), "1");
  EXPECT_EQ(run("c", "gcc", "OMP_NUM_THREADS=1"), "1");
}

}  // namespace
}  // namespace tilewright
