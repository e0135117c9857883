// The stored cases as C: built as users would, and under ASan and UBSan.

#include "tests/cases.h"
#include "tests/cli/c_target.h"

namespace tilewright {
namespace {

class CCase : public CTarget, public testing::WithParamInterface<std::filesystem::path> {
 protected:
  void check(const std::string& flags, const std::string& compiler) const {
    ASSERT_THAT(compile_case(GetParam(), "--target c " + flags), succeeds());
    ASSERT_THAT(build(compiler), succeeds());
    check_case(GetParam());
  }
};

TEST_P(CCase, IsCleanUnderSanitizers) { check("", sanitized); }
TEST_P(CCase, IsCleanUnderSanitizersWithPlainSchedules) { check("-O0", sanitized); }
TEST_P(CCase, RunsOptimizedOnThreads) { check("", gcc + "-O2 -fopenmp"); }

INSTANTIATE_TEST_SUITE_P(Stored, CCase, testing::ValuesIn(cases_that_compile()),
                         [](const auto& test) { return case_name(test.param); });

}  // namespace
}  // namespace tilewright
