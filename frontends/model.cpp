#include "frontends/model.h"

#include "frontends/input_file.h"
#include "frontends/onnx/importer.h"

namespace tilewright {
namespace {

void expect_onnx(const std::filesystem::path& path) {
  if (path.extension() == ".onnx") return;
  open_input(path);  // That a file is missing matters more than what it is called.
  refuse("cannot read models of this kind; give an ONNX file whose name ends in .onnx");
}

}  // namespace

Model load_model(const std::filesystem::path& path, const ImportOptions& options) {
  return in_context(path.string(), [&] {
    expect_onnx(path);
    return Model{onnx::import_model(onnx::read_model_file(path), options)};
  });
}

ModelSummary summarize_model(const std::filesystem::path& path, const ImportOptions& options) {
  return in_context(path.string(), [&] {
    expect_onnx(path);
    return onnx::summarize(onnx::read_model_file(path), options);
  });
}

}  // namespace tilewright
