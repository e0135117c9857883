// The stored cases as C: built as users would, and under ASan and UBSan.

#include <fstream>

#include "ir/error.h"
#include "ir/support.h"
#include "tests/cases.h"
#include "tests/cli/c_target.h"
#include "tests/cli/case_checks.h"

namespace tilewright {
namespace {

namespace fs = std::filesystem;

nlohmann::json spec_of(const fs::path& folder) {
  return nlohmann::json::parse(std::ifstream(folder / "case.json"));
}

/// The others are refused before a target matters.
std::vector<fs::path> cases_that_compile() {
  std::vector<fs::path> cases = all_cases();
  std::erase_if(cases, [](const fs::path& folder) {
    return spec_of(folder).value("refuse", "") == "compile";
  });
  return cases;
}

class CCase : public CTarget, public testing::WithParamInterface<fs::path> {
 protected:
  void check(const std::string& flags, const std::string& compiler) const {
    const fs::path& folder = GetParam();
    const nlohmann::json spec = spec_of(folder);
    ASSERT_THAT(shell(fmt::format("tilewright compile '{}' -o net --target c --threads 2 {} {}",
                                  model_in(folder).string(), flags,
                                  join(spec.value("args", std::vector<std::string>()), " "))),
                succeeds());
    ASSERT_THAT(build(compiler), succeeds());
    for (const fs::path& data_set : folders_in(folder)) {
      SCOPED_TRACE(data_set.filename().string());
      const std::vector<Array> inputs = read_tensors(data_set, "input");
      if (spec.contains("refuse")) {
        expect_mentions(refusal(inputs, output_count()), spec);
        continue;
      }
      const std::vector<Array> expected = read_tensors(data_set, "output");
      const std::vector<Array> found = call(inputs, expected);
      for (size_t i = 0; i < found.size(); ++i) {
        SCOPED_TRACE(fmt::format("output {}", i));
        expect_close(found[i], expected[i], spec);
      }
    }
  }

 private:
  [[nodiscard]] size_t output_count() const {
    write("signature.c",
          "#include <stdio.h>\n#include \"net.c\"\n"
          "int main(void) { return puts(net_signature()) < 0; }\n");
    const Outcome printed = shell(gcc + "signature.c -lm -o signature && ./signature");
    return nlohmann::json::parse(printed.out).at("outputs").size();
  }
};

TEST_P(CCase, IsCleanUnderSanitizers) { check("", sanitized); }
TEST_P(CCase, IsCleanUnderSanitizersWithPlainSchedules) { check("-O0", sanitized); }
TEST_P(CCase, RunsOptimizedOnThreads) { check("", gcc + "-O2 -fopenmp"); }

INSTANTIATE_TEST_SUITE_P(Stored, CCase, testing::ValuesIn(cases_that_compile()),
                         [](const auto& test) { return case_name(test.param); });

}  // namespace
}  // namespace tilewright
