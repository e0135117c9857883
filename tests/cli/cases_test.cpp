// Each folder under tests/data/cases holds a model with inputs and either the outputs that another
// runtime gave or, in case.json, the refusal that it must get.

#include <fstream>
#include <nlohmann/json.hpp>

#include "ir/error.h"
#include "ir/support.h"
#include "tests/cases.h"
#include "tests/cli/case_checks.h"
#include "tests/cli/library.h"
#include "tests/cli/sandbox.h"

namespace tilewright {
namespace {

namespace fs = std::filesystem;

struct Variant {
  std::string name;
  std::string flags;
};

void PrintTo(const Variant& variant, std::ostream* stream) {  // NOLINT(*-identifier-naming)
  *stream << variant.name;
}

class Case : public Sandbox, public testing::WithParamInterface<std::tuple<fs::path, Variant>> {};

TEST_P(Case, GivesTheExpectedOutputsOrRefusal) {
  const auto& [folder, variant] = GetParam();
  const fs::path model = model_in(folder);
  const auto spec = nlohmann::json::parse(std::ifstream(folder / "case.json"));
  const std::string flags = join(spec.value("args", std::vector<std::string>()), " ");
  const Outcome compiled = shell(
      fmt::format("tilewright compile '{}' -o net {} {}", model.string(), flags, variant.flags));
  if (spec.value("refuse", "") == "compile") {
    EXPECT_THAT(compiled, fails(1, model.filename().string()));
    expect_mentions(compiled.err, spec);
    return;
  }
  ASSERT_THAT(compiled, succeeds());

  Library library(path("net.so"));
  if (!library.has_context() && variant.name == "avx2") GTEST_SKIP() << library.error();
  ASSERT_TRUE(library.has_context()) << library.error();
  const size_t output_count = nlohmann::json::parse(library.signature()).at("outputs").size();
  for (const fs::path& data_set : folders_in(folder)) {
    SCOPED_TRACE(data_set.filename().string());
    const std::vector<Array> inputs = read_tensors(data_set, "input");
    std::vector<DLTensor> outputs(output_count);
    const std::string error = library.call(map_each(inputs, tensor_of), outputs);
    if (spec.contains("refuse")) {
      expect_mentions(error, spec);
      continue;
    }
    ASSERT_EQ(error, "");
    const std::vector<Array> expected = read_tensors(data_set, "output");
    ASSERT_EQ(expected.size(), output_count);
    for (size_t i = 0; i < output_count; ++i) {
      SCOPED_TRACE(fmt::format("output {}", i));
      expect_close(array_of(outputs[i], expected[i].type()), expected[i], spec);
    }
  }
}

const std::vector<Variant> variants = {
    {"host", ""},
    {"plain", "-O0"},
#ifdef __x86_64__
    {"avx2", "--target 'llvm -mcpu=core-avx2'"},
#endif
};

INSTANTIATE_TEST_SUITE_P(
    Stored, Case, testing::Combine(testing::ValuesIn(all_cases()), testing::ValuesIn(variants)),
    [](const auto& test) {
      return case_name(std::get<0>(test.param)) + "_" + std::get<1>(test.param).name;
    });

}  // namespace
}  // namespace tilewright
