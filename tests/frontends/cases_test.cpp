// The models in tests/data/cases, imported and then run by the reference interpreter.
#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "frontends/model.h"
#include "frontends/tensor_file.h"
#include "ir/error.h"
#include "te/interpreter.h"

namespace tilewright {
namespace {

namespace fs = std::filesystem;

const fs::path kCases = fs::path(TILEWRIGHT_SOURCE_DIR) / "tests/data/cases/layout";

std::set<std::string> folders_in(const fs::path& parent) {
  std::set<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent)) {
    if (entry.is_directory()) names.insert(entry.path().filename());
  }
  return names;
}

std::vector<Array> read_all(const fs::path& folder, std::string_view kind, size_t count) {
  std::vector<Array> arrays;
  arrays.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    arrays.push_back(read_tensor(folder / fmt::format("{}_{}.pb", kind, i)));
  }
  return arrays;
}

void expect_close(const Array& got, const Array& wanted) {
  ASSERT_EQ(got.type(), wanted.type());
  ASSERT_EQ(got.dims(), wanted.dims());
  for (int64_t i = 0; i < got.size(); ++i) {
    const double value = wanted.at(i).real();
    ASSERT_NEAR(got.at(i).real(), value, 1e-5 + (1e-4 * std::abs(value))) << "element " << i;
  }
}

void run_data_set(const fs::path& data) {
  const Graph graph = load_model(data.parent_path() / "model.onnx");
  const std::vector<Array> got =
      interpret(graph.program, read_all(data, "input", graph.inputs.size()));
  const std::vector<Array> wanted = read_all(data, "output", got.size());
  for (size_t i = 0; i < got.size(); ++i) {
    SCOPED_TRACE(graph.outputs[i].name);
    expect_close(got[i], wanted[i]);
  }
}

class ImportedCase : public testing::TestWithParam<std::string> {};

TEST_P(ImportedCase, AgreesWithItsStoredResults) {
  const fs::path folder = kCases / GetParam();
  const auto description = nlohmann::json::parse(std::ifstream(folder / "case.json"));
  const std::set<std::string> data_sets = folders_in(folder);
  ASSERT_FALSE(data_sets.empty());
  for (const std::string& name : data_sets) {
    if (description.contains("refuse")) {
      const auto mention = description["mentions"][0].get<std::string>();
      EXPECT_THAT([&] { run_data_set(folder / name); },
                  testing::ThrowsMessage<UserError>(testing::HasSubstr(mention)));
    } else {
      run_data_set(folder / name);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Layout, ImportedCase, testing::ValuesIn(folders_in(kCases)),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace tilewright
