// The models in tests/data/cases, imported and then run by the reference interpreter.
#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "frontends/model.h"
#include "frontends/tensor_file.h"
#include "graph/interpret_graph.h"
#include "ir/error.h"
#include "tests/cases.h"

namespace tilewright {
namespace {

namespace fs = std::filesystem;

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

/// The only flag that a case gives is --grad.
ImportOptions options_in(const nlohmann::json& description) {
  ImportOptions options;
  if (!description.contains("args")) return options;
  EXPECT_EQ(description["args"].at(0), "--grad");
  std::istringstream names(description["args"].at(1).get<std::string>());
  for (std::string name; std::getline(names, name, ',');) options.gradients.push_back(name);
  return options;
}

void run_data_set(const fs::path& data, const ImportOptions& options) {
  const Graph graph = load_model(model_in(data.parent_path()), options);
  const std::vector<Array> got =
      GraphInterpreter(graph).run(read_all(data, "input", graph.inputs.size()));
  const std::vector<Array> wanted = read_all(data, "output", got.size());
  for (size_t i = 0; i < got.size(); ++i) {
    SCOPED_TRACE(graph.outputs[i].name);
    expect_close(got[i], wanted[i]);
  }
}

class ImportedCase : public testing::TestWithParam<fs::path> {};

TEST_P(ImportedCase, AgreesWithItsStoredResults) {
  const fs::path& folder = GetParam();
  const auto description = nlohmann::json::parse(std::ifstream(folder / "case.json"));
  const auto expect_refusal = [&](const auto& work) {
    const auto mention = description["mentions"][0].get<std::string>();
    EXPECT_THAT(work, testing::ThrowsMessage<UserError>(testing::HasSubstr(mention)));
  };
  if (description.value("refuse", "") == "compile") {
    expect_refusal([&] { load_model(model_in(folder)); });
    return;
  }
  const std::vector<fs::path> data_sets = folders_in(folder);
  ASSERT_FALSE(data_sets.empty());
  for (const fs::path& data : data_sets) {
    if (description.contains("refuse")) {
      expect_refusal([&] { run_data_set(data, options_in(description)); });
    } else {
      run_data_set(data, options_in(description));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Stored, ImportedCase, testing::ValuesIn(all_cases()),
                         [](const auto& test) { return case_name(test.param); });

}  // namespace
}  // namespace tilewright
