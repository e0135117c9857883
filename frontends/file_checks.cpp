#include "frontends/file_checks.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "frontends/input_file.h"
#include "frontends/protobuf_outline.h"
#include "ir/support.h"

namespace tilewright {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr size_t kHeadBytes = 512;

constexpr std::string_view kFreeze =
    "load it in TensorFlow, freeze it with convert_variables_to_constants_v2, and save the "
    "GraphDef as a .pb file";
constexpr std::string_view kExportTorch =
    "load it in PyTorch, and export it with torch.onnx.export";
constexpr std::string_view kExportKeras =
    "load it in Keras, and export it with model.export(path, format=\"onnx\")";
constexpr std::string_view kUnpack = "unpack it, and name the model inside";
constexpr std::string_view kUseSource = "use the ONNX file or frozen graph of the same model";
constexpr std::string_view kCheckpoint = "a TensorFlow checkpoint, not a frozen graph";

bool has_at(std::string_view head, size_t offset, std::string_view part) {
  return offset <= head.size() && head.substr(offset).starts_with(part);
}

/// Whether `part` follows the protobuf length that starts at `offset`.
bool has_after_length(std::string_view head, size_t offset, std::string_view part) {
  while (offset < head.size() && static_cast<unsigned char>(head[offset]) >= 0x80) ++offset;
  return has_at(head, offset + 1, part);
}

/// Whether the first entry of a zip archive has `part` in its name.
bool is_zip_of(std::string_view head, std::string_view part) {
  constexpr size_t kLengthAt = 26;
  constexpr size_t kNameAt = 30;
  if (!head.starts_with("PK\3\4") || head.size() < kNameAt) return false;
  const std::string_view name = head.substr(kNameAt, static_cast<unsigned char>(head[kLengthAt]));
  return name.find(part) != std::string_view::npos;
}

bool is_torch_file(std::string_view head) {
  const bool is_pickle = head.size() > 1 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5;
  return is_pickle || is_zip_of(head, ".pkl") || is_zip_of(head, "/data/") ||
         is_zip_of(head, "/version") || is_zip_of(head, "/byteorder");
}

bool is_keras_archive(std::string_view head) {
  return is_zip_of(head, "metadata.json") || is_zip_of(head, "config.json") ||
         is_zip_of(head, ".weights.h5");
}

bool is_printable(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char c) { return c < ' '; });
}

/// Its first node has a name, and an op unless the file ends before that.
bool is_graph(const ProtobufOutline& message) {
  const ProtobufOutline node = message.inside(1);
  return !node.content(1).empty() && (!node.content(2).empty() || message.is_cut()) &&
         is_printable(node.content(1)) && is_printable(node.content(2));
}

bool is_meta_graph(const ProtobufOutline& message) {
  return !is_graph(message) && is_graph(message.inside(2));
}

/// What a protobuf in text form starts with, after its comments.
std::string_view first_field(std::string_view text) {
  text = without_byte_order_mark(text);
  for (;;) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (!text.starts_with('#')) return text.substr(0, text.find_first_of(" :{"));
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
}

/// In binary it starts with the schema version 1, and then a MetaGraph.
bool is_saved_model(std::string_view bytes) {
  return first_field(bytes) == "saved_model_schema_version" ||
         first_field(bytes) == "meta_graphs" ||
         (bytes.starts_with("\x08\x01\x12") && has_after_length(bytes, 3, "\x0a")) ||
         is_meta_graph(ProtobufOutline(bytes).inside(2));
}

bool is_meta_graph(std::string_view bytes) {
  return first_field(bytes) == "meta_info_def" || first_field(bytes) == "graph_def" ||
         is_meta_graph(ProtobufOutline(bytes));
}

/// Without a byte order mark, it shows by the zero in every other byte of ASCII text.
bool is_wide_text(std::string_view head) {
  const auto is_letter = [&](size_t at) { return head[at] >= ' ' && head[at ^ 1U] == 0; };
  return head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff") ||
         (head.size() >= 4 && ((is_letter(0) && is_letter(2)) || (is_letter(1) && is_letter(3))));
}

/// The text file that names the latest one, or a table whose first key is empty.
bool is_tensorflow_checkpoint(std::string_view head) {
  return head.starts_with("model_checkpoint_path") ||
         (head.starts_with("\0\0"sv) &&
          (has_after_length(head, 2, "\x08") || has_after_length(head, 2, "\x0a")));
}

/// The length of a JSON header in eight bytes, then that header.
bool is_safetensors(std::string_view head) { return has_at(head, 4, "\0\0\0\0{"sv); }

bool is_web_page(std::string_view head) {
  head = without_byte_order_mark(head);
  head.remove_prefix(std::min(head.find_first_not_of(" \t\r\n"), head.size()));
  const auto starts_with = [&](std::string_view tag) {
    return std::ranges::equal(head.substr(0, tag.size()), tag, {},
                              [](unsigned char letter) { return std::tolower(letter); });
  };
  return std::ranges::any_of(std::array{"<!doctype html"sv, "<html"sv, "<head"sv}, starts_with);
}

struct Format {
  bool is_present;
  std::string_view what;
  std::string_view remedy;
};

void check_folder(const fs::path& folder) {
  std::error_code error;
  const auto has = [&](std::string_view name) { return fs::exists(folder / name, error); };
  if (has("saved_model.pb") || has("saved_model.pbtxt")) {
    refuse("this is the folder of a TensorFlow SavedModel, not a frozen graph; {}", kFreeze);
  }
  if (has("checkpoint")) refuse("this is the folder of {}; {}", kCheckpoint, kFreeze);
  refuse("this is a folder; name the model file in it");
}

/// A checkpoint's data has no signature, and its prefix is no file at all.
bool is_named_as_checkpoint(const fs::path& path) {
  const std::string extension = path.extension().string();
  std::error_code error;
  return extension.starts_with(".data-0") || extension == ".meta" ||
         (!fs::exists(path, error) && fs::exists(path.string() + ".index", error));
}

}  // namespace

void check_model_file(const fs::path& path) {
  if (std::error_code error; fs::is_directory(path, error)) check_folder(path);
  if (is_named_as_checkpoint(path)) refuse("this is {}; {}", kCheckpoint, kFreeze);
  std::ifstream file = open_input(path);
  std::string head(kHeadBytes, '\0');
  head.resize(file.read(head.data(), std::ssize(head)).gcount());
  check_model_bytes(head);
}

void check_model_bytes(std::string_view bytes) {
  check_is_fetched(bytes);
  check_is_not_foreign(bytes);
}

void check_is_not_foreign(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, kHeadBytes);
  const auto formats = std::to_array<Format>({
      {is_saved_model(bytes), "a TensorFlow SavedModel, not a frozen graph", kFreeze},
      {is_meta_graph(bytes), "a TensorFlow MetaGraph, not a frozen graph",
       "restore it with its checkpoint, freeze it with convert_variables_to_constants, and save "
       "the GraphDef as a .pb file"},
      {is_safetensors(head), "a safetensors file, which holds weights but no graph",
       "load it into its model, and export that to ONNX"},
      {is_tensorflow_checkpoint(head), kCheckpoint, kFreeze},
      {is_torch_file(head), "a PyTorch checkpoint or another Python pickle", kExportTorch},
      {is_keras_archive(head), "a Keras archive (.keras)", kExportKeras},
      {head.starts_with("\x89HDF\r\n"), "an HDF5 file, as Keras saves them", kExportKeras},
      {has_at(head, 4, "TFL3"), "a TFLite model", "convert it with 'tf2onnx.convert --tflite'"},
      {has_at(head, 4, "ORTM"), "a model in ONNX Runtime's own format", kUseSource},
      {head.starts_with("GGUF"), "a GGUF file, which holds weights but no graph", kUseSource},
      {head.starts_with("\x93NUMPY"), "a NumPy array, not a model", "give it with --input"},
      {head.starts_with("PK\3\4"), "a zip archive", kUnpack},
      {head.starts_with("\x1f\x8b"), "a gzip archive", kUnpack},
      {is_wide_text(head), "text in UTF-16 or UTF-32", "save it as UTF-8"},
      {is_web_page(head), "an HTML page, perhaps from a download that failed",
       "download the file again, from its raw link"},
  });
  for (const auto& [is_present, what, remedy] : formats) {
    if (is_present) refuse("this is {}; {}", what, remedy);
  }
}

}  // namespace tilewright
