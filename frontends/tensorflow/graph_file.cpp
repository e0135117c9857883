#include "frontends/tensorflow/graph_file.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <charconv>
#include <climits>

#include "frontends/file_checks.h"
#include "frontends/input_file.h"
#include "frontends/tensorflow/diagnose_file.h"
#include "graph.pb.h"

namespace tilewright::tensorflow {
namespace {

namespace protobuf = google::protobuf;

std::optional<DType> find_type(int code) {
  switch (code) {
    case schema::DT_HALF: return DType::F16;
    case schema::DT_BFLOAT16: return DType::BF16;
    case schema::DT_FLOAT: return DType::F32;
    case schema::DT_DOUBLE: return DType::F64;
    case schema::DT_QINT8:
    case schema::DT_INT8: return DType::I8;
    case schema::DT_QINT16:
    case schema::DT_INT16: return DType::I16;
    case schema::DT_QINT32:
    case schema::DT_INT32: return DType::I32;
    case schema::DT_INT64: return DType::I64;
    case schema::DT_QUINT8:
    case schema::DT_UINT8: return DType::U8;
    case schema::DT_QUINT16:
    case schema::DT_UINT16: return DType::U16;
    case schema::DT_UINT32: return DType::U32;
    case schema::DT_UINT64: return DType::U64;
    case schema::DT_BOOL: return DType::Bool;
    default: return std::nullopt;
  }
}

StoredType read_type(int code) {
  const bool has_name = schema::DataType_IsValid(code);
  return {has_name ? schema::DataType_Name(code) : fmt::format("number {}", code), find_type(code)};
}

/// Narrow types are listed in wider fields, and are their low bytes.
template <typename Value>
std::string low_bytes(const protobuf::RepeatedField<Value>& values, DType type) {
  std::string bytes;
  for (const Value& value : values) {
    bytes.append(reinterpret_cast<const char*>(&value), byte_size(type));
  }
  return bytes;
}

std::string listed_bytes(const schema::Tensor& tensor, DType type) {
  switch (type) {
    case DType::F16:
    case DType::BF16: return low_bytes(tensor.half_val(), type);
    case DType::F32: return low_bytes(tensor.float_val(), type);
    case DType::F64: return low_bytes(tensor.double_val(), type);
    case DType::I64: return low_bytes(tensor.int64_val(), type);
    case DType::U32: return low_bytes(tensor.uint32_val(), type);
    case DType::U64: return low_bytes(tensor.uint64_val(), type);
    case DType::Bool: return low_bytes(tensor.bool_val(), type);
    default: return low_bytes(tensor.int_val(), type);
  }
}

StoredTensor take_tensor(schema::Tensor& tensor) {
  StoredTensor stored{read_type(tensor.dtype())};
  for (const auto& dim : tensor.tensor_shape().dim()) stored.dims.push_back(dim.size());
  stored.bytes = std::move(*tensor.mutable_tensor_content());
  stored.is_list = stored.bytes.empty();
  if (stored.is_list && stored.type.known) stored.bytes = listed_bytes(tensor, *stored.type.known);
  return stored;
}

DeclaredShape read_shape(const schema::TensorShape& shape) {
  if (shape.unknown_rank()) return std::nullopt;
  return map_each(shape.dim(), [](const schema::TensorShape::Dim& dim) {
    return dim.size() == -1 ? DeclaredSize(std::string()) : DeclaredSize(dim.size());
  });
}

Attribute read_list(const schema::AttrValue::List& list) {
  if (list.s_size() + list.f_size() + list.b_size() + list.type_size() > 0) return {};
  return std::vector<int64_t>(list.i().begin(), list.i().end());
}

Attribute take_attribute(schema::AttrValue& value) {
  switch (value.value_case()) {
    case schema::AttrValue::kList: return read_list(value.list());
    case schema::AttrValue::kS: return value.s();
    case schema::AttrValue::kI: return value.i();
    case schema::AttrValue::kF: return static_cast<double>(value.f());
    case schema::AttrValue::kB: return value.b();
    case schema::AttrValue::kType: return read_type(value.type());
    case schema::AttrValue::kShape: return read_shape(value.shape());
    case schema::AttrValue::kTensor: return take_tensor(*value.mutable_tensor());
    case schema::AttrValue::kFunc: return FunctionName{value.func().name()};
    default: return {};
  }
}

FileNode take_node(schema::NodeDef& stored) {
  FileNode node{stored.name(), stored.op()};
  for (const std::string& input : stored.input()) {
    if (input.starts_with('^')) {
      node.controls.push_back(input.substr(1));
    } else {
      node.inputs.push_back(TensorName::parse(input));
    }
  }
  for (schema::NodeDef::Attr& attribute : *stored.mutable_attr()) {
    if (attribute.key().starts_with('_')) continue;  // Hints for TensorFlow's own runtime.
    node.attributes[attribute.key()] = take_attribute(*attribute.mutable_value());
  }
  return node;
}

bool is_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

bool is_well_named(const FileNode& node) {
  return is_word(node.name) && is_word(node.op) && std::ranges::all_of(node.controls, is_word) &&
         std::ranges::all_of(node.inputs, is_word, &TensorName::node);
}

FileFunction take_function(schema::Function& stored) {
  FileFunction function;
  for (const auto& input : stored.signature().input_arg())
    function.arguments.push_back(input.name());
  for (schema::NodeDef& node : *stored.mutable_node_def())
    function.nodes.push_back(take_node(node));
  std::map<std::string, std::string> returned;
  for (const auto& result : stored.ret()) returned[result.key()] = result.value();
  for (const auto& output : stored.signature().output_arg()) {
    function.results.push_back(TensorName::parse(returned[output.name()]));
    returned.erase(output.name());  // A name that repeats must not multiply a long text.
  }
  return function;
}

GraphFile take_graph(schema::GraphDef& graph) {
  GraphFile file{.producer = graph.versions().producer()};
  for (schema::NodeDef& node : *graph.mutable_node()) file.nodes.push_back(take_node(node));
  for (schema::Function& stored : *graph.mutable_library()->mutable_function()) {
    FileFunction function = take_function(stored);
    // A damaged one counts as missing, which matters only if it is called.
    if (is_word(stored.signature().name()) && std::ranges::all_of(function.nodes, is_well_named)) {
      file.functions.emplace(stored.signature().name(), std::move(function));
    }
  }
  return file;
}

/// Protobuf counts lines and columns from 0.
std::string place_in(const std::string& path, int line, int column) {
  return fmt::format("{}:{}:{}", path, std::max(line, 0) + 1, column + 1);
}

class FirstError : public protobuf::io::ErrorCollector {
 public:
  explicit FirstError(std::string path) : path_(std::move(path)) {}

#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view text) override {
    add_error(line, column, text);
  }
  void RecordWarning(int line, int column, absl::string_view text) override {
    add_warning(line, column, text);
  }
#else
  void AddError(int line, int column, const std::string& text) override {
    add_error(line, column, text);
  }
  void AddWarning(int line, int column, const std::string& text) override {
    add_warning(line, column, text);
  }
#endif

  void add_error(int line, int column, std::string_view message) {
    if (!text_.empty()) return;
    std::string reason(message);
    if (reason.ends_with('.')) reason.pop_back();
    constexpr std::string_view kPackage = "tilewright.tensorflow.schema.";
    if (const size_t at = reason.find(kPackage); at != std::string::npos) {
      reason.erase(at, kPackage.size());
    }
    text_ = fmt::format("{}: {}", place_in(path_, line, column), reason);
  }

  /// The parser only warns of a field that the schema lacks.
  void add_warning(int line, int column, std::string_view message) {
    const auto mentions = [&](const char* part) { return message.find(part) != std::string::npos; };
    if (!mentions("schema.Unused") && !mentions("schema.Function"))
      add_error(line, column, message);
  }

  void refuse_if_any() const {
    if (text_.empty()) return;
    refuse("{}; this is not the text of a whole GraphDef, so correct it or export it again", text_);
  }

 private:
  std::string path_;
  std::string text_;
};

GraphFile parse_text(const std::string& path, std::string_view text) {
  constexpr int kDeepest = 64;
  text = without_byte_order_mark(text);
  FirstError error(path);
  protobuf::TextFormat::ParseInfoTree places;
  protobuf::TextFormat::Parser parser;
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kDeepest);
  parser.RecordErrorsTo(&error);
  parser.WriteLocationsTo(&places);
  protobuf::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  schema::GraphDef graph;
  if (!parser.Parse(&stream, &graph)) error.add_error(0, 0, "the text cannot be read");
  error.refuse_if_any();

  GraphFile file = take_graph(graph);
  file.is_text = true;
  if (file.nodes.empty()) refuse("the graph has no nodes; export it again");
  const auto* node_field = schema::GraphDef::descriptor()->FindFieldByName("node");
  for (int i = 0; i < std::ssize(file.nodes); ++i) {
    FileNode& node = file.nodes[i];
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // Only the newest has its successor.
    const protobuf::TextFormat::ParseLocation start = places.GetLocation(node_field, i);
#pragma GCC diagnostic pop
    node.place = start.line >= 0 ? place_in(path, start.line, start.column) : path;
    if (is_well_named(node)) continue;
    refuse("{}: node {} lacks a name or an op, or a name in it is not printable ASCII; correct it",
           node.place, quote(node.name));
  }
  return file;
}

GraphFile parse_binary(std::string_view bytes) {
  if (schema::GraphDef graph; graph.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    GraphFile file = take_graph(graph);
    if (!file.nodes.empty() && std::ranges::all_of(file.nodes, is_well_named)) return file;
  }
  refuse_binary(bytes);
}

void check_size(uintmax_t bytes) {
  if (bytes <= INT_MAX) return;
  refuse("the file has {} bytes, but a GraphDef holds less than 2 GiB; check that it is the model",
         bytes);
}

}  // namespace

TensorName TensorName::parse(std::string_view text) {
  if (const size_t colon = text.rfind(':'); colon != std::string_view::npos) {
    size_t index = 0;
    const auto [end, error] = std::from_chars(&text[colon] + 1, text.data() + text.size(), index);
    if (error == std::errc() && end == text.data() + text.size()) {
      return {std::string(text.substr(0, colon)), index};
    }
  }
  return {std::string(text)};
}

std::string TensorName::text() const {
  return index == 0 ? node : fmt::format("{}:{}", node, index);
}

GraphFile parse_graph(const std::string& path, std::string_view bytes) {
  check_size(bytes.size());
  check_model_bytes(bytes);
  return is_text(bytes) ? parse_text(path, bytes) : parse_binary(bytes);
}

GraphFile read_graph_file(const std::filesystem::path& path) {
  std::ifstream file = open_input(path);
  const uintmax_t size = std::filesystem::file_size(path);
  check_size(size);
  // A large file of another kind is not worth reading whole.
  std::string bytes(1024, '\0');
  bytes.resize(file.read(bytes.data(), std::ssize(bytes)).gcount());
  check_start(bytes);
  const size_t head = bytes.size();
  bytes.resize(std::max<size_t>(size, head));
  file.read(bytes.data() + head, static_cast<std::streamsize>(bytes.size() - head));
  bytes.resize(head + file.gcount());
  return parse_graph(path.string(), bytes);
}

}  // namespace tilewright::tensorflow
