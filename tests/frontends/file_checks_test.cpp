#include "frontends/file_checks.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>

#include "frontends/onnx/model_file.h"
#include "ir/error.h"

namespace tilewright {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

auto is_refused_as(const std::string& text) {
  return testing::ThrowsMessage<UserError>(testing::HasSubstr(text));
}

std::string zip_of(const std::string& name) {
  return "PK\3\4" + std::string(22, '\0') + static_cast<char>(name.size()) + "\0\0\0"s + name;
}

TEST(FileChecks, TellWhatAFileIsByItsHead) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "empty"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {"\x08\x01\x12\x85\x03\x0a\x10", "SavedModel"},
      {"\0\0\x06\x08\x01\x1a\x02"s, "TensorFlow checkpoint"},
      {"model_checkpoint_path: \"net\"", "TensorFlow checkpoint"},
      {zip_of("net/data.pkl"), "torch.onnx.export"},
      {"\x80\x02\x8a\x0a", "torch.onnx.export"},
      {"\x80\x02\0\0\0\0\0\0{\"weight\":"s, "safetensors"},
      {zip_of("metadata.json"), ".keras"},
      {"\x89HDF\r\n\x1a\n", "HDF5"},
      {"\x1c\0\0\0TFL3"s, "TFLite"},
      {zip_of("net.onnx"), "zip archive"},
      {"\x1f\x8b\x08", "gzip"},
      {"\n<!DOCTYPE html>", "HTML"},
      {"\x0a\x10\x0a\x01x", "TensorFlow graph, not an ONNX model"},
      {"node {\n  name: \"x\"", "ends in .pbtxt"},
      {"\x08\x08\x3a\x80\x01\x0a", "it has 6 bytes, but its contents need at least 133"},
      {"\x08\x08\x3a\x02\xff\xff", "corrupt"},
  };
  for (const auto& [bytes, message] : cases) {
    EXPECT_THAT([&] { onnx::parse_model_file(bytes, {}); }, is_refused_as(message));
  }
}

TEST(FileChecks, TellWhatAFolderOrPrefixIs) {
  std::string name = testing::TempDir() + "tilewright_XXXXXX";
  ASSERT_NE(mkdtemp(name.data()), nullptr);
  const fs::path folder = name;
  EXPECT_THAT([&] { check_model_file(folder); }, is_refused_as("name the model file in it"));
  std::ofstream(folder / "saved_model.pb") << "graph";
  EXPECT_THAT([&] { check_model_file(folder); }, is_refused_as("SavedModel"));
  std::ofstream(folder / "net.ckpt.index") << "table";
  EXPECT_THAT([&] { check_model_file(folder / "net.ckpt"); }, is_refused_as("checkpoint"));
  fs::remove_all(folder);
}

}  // namespace
}  // namespace tilewright
