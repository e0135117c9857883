// Replays the fuzzer's seeds, whole and damaged.
#include <gmock/gmock.h>

#include <filesystem>
#include <set>

#include "frontends/te/importer.h"

namespace tilewright {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> seeds() {
  std::set<fs::path> paths;
  for (const auto& entry : fs::directory_iterator(TILEWRIGHT_SOURCE_DIR "/tests/data/fuzz/te")) {
    if (entry.path().extension() == ".te") paths.insert(entry.path());
  }
  return paths;
}

class KernelFileSeed : public testing::TestWithParam<fs::path> {};

TEST_P(KernelFileSeed, IsAModel) { EXPECT_FALSE(load_model(GetParam()).outputs.empty()); }

TEST_P(KernelFileSeed, WithAByteMissingIsAModelOrRefusedByName) {
  const std::string whole(te::Source::read(GetParam()).text());
  int refusals = 0;
  for (size_t i = 0; i < whole.size(); ++i) {
    try {
      te::import_model(te::Source(GetParam(), std::string(whole).erase(i, 1)));
    } catch (const UserError& error) {
      EXPECT_THAT(error.what(), testing::StartsWith(GetParam().string() + ":"));
      ++refusals;
    }
  }
  EXPECT_GT(refusals, 0);
}

INSTANTIATE_TEST_SUITE_P(Corpus, KernelFileSeed, testing::ValuesIn(seeds()),
                         [](const auto& test) { return test.param.stem().string(); });

}  // namespace
}  // namespace tilewright
