#include "frontends/model.h"

#include <algorithm>
#include <cctype>

#include "frontends/input_file.h"
#include "frontends/onnx/importer.h"
#include "frontends/te/importer.h"

namespace tilewright {
namespace {

/// Some file systems and tools write names in capitals.
bool has_extension(const std::filesystem::path& path, std::string_view wanted) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::equal(path.extension().string(), wanted, {}, lower);
}

bool is_kernel_file(const std::filesystem::path& path) { return has_extension(path, ".te"); }

void expect_onnx(const std::filesystem::path& path) {
  if (has_extension(path, ".onnx")) return;
  open_input(path);  // That a file is missing matters more than what it is called.
  refuse(
      "cannot read models of this kind; give an ONNX file whose name ends in .onnx, or a kernel "
      "file whose name ends in .te");
}

}  // namespace

Model load_model(const std::filesystem::path& path, const ImportOptions& options) {
  if (is_kernel_file(path)) return te::import_model(te::Source::read(path), options);
  return in_context(path.string(), [&] {
    expect_onnx(path);
    return Model{onnx::import_model(onnx::read_model_file(path), options)};
  });
}

ModelSummary summarize_model(const std::filesystem::path& path, const ImportOptions& options) {
  if (is_kernel_file(path)) return te::summarize(te::Source::read(path), options);
  return in_context(path.string(), [&] {
    expect_onnx(path);
    return onnx::summarize(onnx::read_model_file(path), options);
  });
}

}  // namespace tilewright
