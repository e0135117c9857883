#include <gmock/gmock.h>

#include <fstream>
#include <regex>

#include "frontends/onnx/converters.h"

namespace tilewright {
namespace {

TEST(OperatorList, NamesExactlyWhatCanBeImported) {
  std::ifstream file(TILEWRIGHT_SOURCE_DIR "/docs/operators.md");
  const std::regex name(R"([|,] ([A-Z]\w+))");
  std::vector<std::string> listed;
  for (std::string line; std::getline(file, line) && line != "## Limits";) {
    if (!line.starts_with("| ") || line.starts_with("| Family")) continue;
    const std::string cell = line.substr(line.find('|', 1));
    for (std::sregex_iterator found(cell.begin(), cell.end(), name), end; found != end; ++found) {
      listed.push_back((*found)[1]);
    }
  }
  const auto known =
      map_each(onnx::all_converters(), [](const auto& entry) { return entry.first; });
  EXPECT_THAT(listed, testing::UnorderedElementsAreArray(known));
}

}  // namespace
}  // namespace tilewright
