// Replays the seeds of the ONNX and .npy fuzzers, whole and damaged.
#include <gmock/gmock.h>

#include <fstream>
#include <set>
#include <sstream>

#include "frontends/npy.h"
#include "frontends/onnx/importer.h"
#include "ir/error.h"

namespace tilewright {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> seeds() {
  std::set<fs::path> paths;
  for (const std::string format : {"onnx", "npy"}) {
    for (const auto& entry :
         fs::directory_iterator(TILEWRIGHT_SOURCE_DIR "/tests/data/fuzz/" + format)) {
      if (entry.path().extension() == "." + format) paths.insert(entry.path());
    }
  }
  return paths;
}

class BinarySeed : public testing::TestWithParam<fs::path> {
 protected:
  static std::string whole() {
    std::ostringstream bytes;
    bytes << std::ifstream(GetParam(), std::ios::binary).rdbuf();
    return bytes.str();
  }

  static void read(const std::string& bytes) {
    if (GetParam().extension() == ".npy") {
      decode_npy(bytes);
    } else {
      onnx::import_model(onnx::parse_model_file(bytes, GetParam().parent_path()), {});
    }
  }
};

TEST_P(BinarySeed, IsAccepted) { EXPECT_NO_THROW(read(whole())); }

TEST_P(BinarySeed, WithAByteChangedIsAcceptedOrRefused) {
  const std::string original = whole();
  int refusals = 0;
  for (size_t i = 0; i < original.size(); ++i) {
    for (const char flipped : {'\x01', '\x7f'}) {
      std::string bytes = original;
      bytes[i] ^= flipped;
      try {
        read(bytes);
      } catch (const UserError&) {
        ++refusals;
      }
    }
  }
  EXPECT_GT(refusals, 0);
}

INSTANTIATE_TEST_SUITE_P(Corpus, BinarySeed, testing::ValuesIn(seeds()),
                         [](const auto& test) { return test.param.stem().string(); });

}  // namespace
}  // namespace tilewright
