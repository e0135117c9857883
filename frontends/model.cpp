#include "frontends/model.h"

#include <algorithm>
#include <cctype>

#include "frontends/file_checks.h"
#include "frontends/input_file.h"
#include "frontends/input_shapes.h"
#include "frontends/onnx/external_files.h"
#include "frontends/onnx/importer.h"
#include "frontends/state_request.h"
#include "frontends/te/importer.h"
#include "frontends/tensorflow/importer.h"
#include "ir/error.h"

namespace tilewright {
namespace {

/// Some file systems and tools write names in capitals.
bool has_extension(const std::filesystem::path& path, std::string_view wanted) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::equal(path.extension().string(), wanted, {}, lower);
}

bool is_kernel_file(const std::filesystem::path& path) { return has_extension(path, ".te"); }

bool is_tensorflow_file(const std::filesystem::path& path) {
  return has_extension(path, ".pb") || has_extension(path, ".pbtxt");
}

/// Calls `work` on a file of a known kind. A refusal that gives a line in it starts with the path
/// already; any other gets it in front.
template <typename Work>
auto with_model_file(const std::filesystem::path& path, const Work& work) {
  try {
    check_model_file(path);  // What a file is matters more than what it is called.
    if (is_tensorflow_file(path) || has_extension(path, ".onnx")) return work();
    refuse(
        "cannot read models of this kind; give an ONNX file whose name ends in .onnx, a TensorFlow "
        "frozen graph in .pb or .pbtxt, or a kernel file in .te");
  } catch (const UserError& error) {
    if (std::string_view(error.what()).starts_with(path.string() + ":")) throw;
    refuse("{}: {}", path.string(), error.what());
  }
}

Model import_file(const std::filesystem::path& path, const ImportOptions& options) {
  if (is_kernel_file(path)) return te::import_model(te::Source::read(path), options);
  return with_model_file(path, [&] {
    if (is_tensorflow_file(path)) {
      return tensorflow::import_model(tensorflow::read_graph_file(path), options);
    }
    onnx::ModelFile file = onnx::read_model_file(path);
    const std::vector<std::filesystem::path> data_files = onnx::external_files(file);
    Model model = onnx::import_model(std::move(file), options);
    model.data_files = data_files;
    return model;
  });
}

/// Estimates and names are part of a symbol, so correcting them takes a second import.
Model import_with_sizes_settled(const std::filesystem::path& path, const ImportOptions& options) {
  ImportOptions corrected = options;
  {
    Model model = import_file(path, options);
    for (const auto& [name, value] : allowed_estimates(model))
      corrected.samples.insert({name, {value}});
    corrected.same_sizes.merge(
        in_context(path.string(), [&] { return tied_sizes(model, state_pairs(model, options)); }));
    if (corrected.samples == options.samples && corrected.same_sizes == options.same_sizes)
      return model;
  }
  return import_file(path, corrected);
}

}  // namespace

Model load_model(const std::filesystem::path& path, const ImportOptions& options) {
  const ImportOptions settled =
      is_tensorflow_file(path) ? tensorflow::with_plain_names(options) : options;
  Model model = import_with_sizes_settled(path, settled);
  in_context(path.string(), [&] { keep_state(model, state_pairs(model, settled)); });
  return model;
}

ModelSummary summarize_model(const std::filesystem::path& path, const ImportOptions& options) {
  if (is_kernel_file(path)) return te::summarize(te::Source::read(path), options);
  return with_model_file(path, [&] {
    if (is_tensorflow_file(path)) {
      return tensorflow::summarize(tensorflow::read_graph_file(path), options);
    }
    return onnx::summarize(onnx::read_model_file(path), options);
  });
}

}  // namespace tilewright
