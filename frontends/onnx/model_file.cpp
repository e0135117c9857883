#include "frontends/onnx/model_file.h"

#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <model.pb.h>

#include <cstring>
#include <limits>
#include <sstream>
#include <unordered_set>

#include "frontends/file_checks.h"
#include "frontends/input_file.h"
#include "frontends/onnx/framing.h"
#include "frontends/onnx/limits.h"

namespace tilewright::onnx {
namespace {

namespace proto = schema;
namespace protobuf = google::protobuf;

void parse(std::istream& file, int64_t size, protobuf::Message& message, std::string_view kind) {
  if (size >= std::numeric_limits<int32_t>::max()) {
    refuse("an ONNX file cannot be 2 GB or larger; save the weights as external data");
  }
  protobuf::io::IstreamInputStream stream(&file);
  protobuf::io::CodedInputStream input(&stream);
  // A subgraph is three messages deep. With room to spare, our own limit is the one that speaks.
  input.SetRecursionLimit(16 * kDeepestNesting);
  if (!message.ParseFromCodedStream(&input) || !input.ConsumedEntireMessage()) {
    refuse("the file is corrupt, truncated, or not an ONNX {}; export or download it again", kind);
  }
}

/// The low `width` bytes of each number. ONNX keeps all narrow types in a list of int32.
template <typename Numbers>
std::string pack_numbers(const Numbers& numbers, size_t width) {
  std::string bytes(numbers.size() * width, '\0');
  for (int i = 0; i < numbers.size(); ++i) std::memcpy(&bytes[i * width], &numbers[i], width);
  return bytes;
}

std::string listed_bytes(const proto::TensorProto& tensor, DType type) {
  const int width = byte_size(type);
  switch (type) {
    case DType::F32: return pack_numbers(tensor.float_data(), width);
    case DType::F64: return pack_numbers(tensor.double_data(), width);
    case DType::I64: return pack_numbers(tensor.int64_data(), width);
    case DType::U32:
    case DType::U64: return pack_numbers(tensor.uint64_data(), width);
    default: return pack_numbers(tensor.int32_data(), width);
  }
}

/// Moves the raw data out of `tensor`.
StoredTensor take_tensor(proto::TensorProto& tensor) {
  StoredTensor stored{
      tensor.name(), tensor.data_type(), {tensor.dims().begin(), tensor.dims().end()}};
  if (tensor.data_location() == proto::TensorProto::EXTERNAL) {
    ExternalData& external = stored.external.emplace();
    for (const proto::StringStringEntryProto& entry : tensor.external_data()) {
      if (entry.key() == "location") external.location = entry.value();
      if (entry.key() == "offset") external.offset = entry.value();
      if (entry.key() == "length") external.length = entry.value();
    }
  } else if (tensor.has_raw_data()) {
    stored.bytes = std::move(*tensor.mutable_raw_data());
  } else if (const std::optional<DType> type = find_type(stored.type_code)) {
    stored.bytes = listed_bytes(tensor, *type);
  } else if (find_sub_byte_type(stored.type_code)) {
    stored.bytes = listed_bytes(tensor, DType::U8);
  }
  return stored;
}

StoredTensor take_sparse_tensor(proto::SparseTensorProto& tensor) {
  StoredTensor stored{tensor.values().name(),
                      tensor.values().data_type(),
                      {tensor.dims().begin(), tensor.dims().end()}};
  stored.sparse_parts.push_back(take_tensor(*tensor.mutable_values()));
  stored.sparse_parts.push_back(take_tensor(*tensor.mutable_indices()));
  return stored;
}

FileGraph take_graph(proto::GraphProto& graph);

Attribute take_attribute(proto::AttributeProto& attribute) {
  if (!attribute.ref_attr_name().empty()) return AttributeReference{attribute.ref_attr_name()};
  switch (attribute.type()) {
    case proto::AttributeProto::INT: return attribute.i();
    case proto::AttributeProto::FLOAT: return static_cast<double>(attribute.f());
    case proto::AttributeProto::STRING: return attribute.s();
    case proto::AttributeProto::INTS:
      return std::vector<int64_t>(attribute.ints().begin(), attribute.ints().end());
    case proto::AttributeProto::FLOATS:
      return std::vector<double>(attribute.floats().begin(), attribute.floats().end());
    case proto::AttributeProto::STRINGS:
      return std::vector<std::string>(attribute.strings().begin(), attribute.strings().end());
    case proto::AttributeProto::TENSOR: return take_tensor(*attribute.mutable_t());
    case proto::AttributeProto::SPARSE_TENSOR:
      return take_sparse_tensor(*attribute.mutable_sparse_tensor());
    case proto::AttributeProto::GRAPH:
      return std::make_shared<const FileGraph>(take_graph(*attribute.mutable_g()));
    default: return std::monostate();
  }
}

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::string full_name(const std::string& domain, const std::string& type,
                      const std::string& overload) {
  const std::string name = is_standard(domain) ? type : domain + "." + type;
  return overload.empty() ? name : name + ":" + overload;
}

FileNode take_node(proto::NodeProto& node) {
  FileNode result{node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name(),
                  full_name(node.domain(), node.op_type(), node.overload()),
                  {node.input().begin(), node.input().end()},
                  {node.output().begin(), node.output().end()}};
  for (proto::AttributeProto& attribute : *node.mutable_attribute()) {
    // A stored tensor knows by itself that it is sparse.
    const bool is_value = result.op == "Constant" && attribute.name() == "sparse_value";
    result.attributes[is_value ? "value" : attribute.name()] = take_attribute(attribute);
  }
  return result;
}

/// Exporters write an open size as nothing, as -1, or under a name that says as little.
DeclaredSize read_size(const proto::TensorShapeProto::Dimension& size) {
  if (size.has_dim_value() && size.dim_value() >= 0) return size.dim_value();
  const std::string& name = size.dim_param();
  return name == "?" || name == "None" || name == "-1" ? std::string() : name;
}

FilePort read_port(const proto::ValueInfoProto& value) {
  const proto::TypeProto::Tensor& tensor = value.type().tensor_type();
  FilePort port{value.name(), value.type().has_tensor_type(), tensor.elem_type()};
  if (tensor.has_shape()) port.shape = map_each(tensor.shape().dim(), read_size);
  return port;
}

FileGraph take_graph(proto::GraphProto& graph) {
  FileGraph result;
  for (proto::TensorProto& tensor : *graph.mutable_initializer()) {
    result.initializers.push_back(take_tensor(tensor));
  }
  for (proto::SparseTensorProto& tensor : *graph.mutable_sparse_initializer()) {
    result.initializers.push_back(take_sparse_tensor(tensor));
  }
  std::unordered_set<std::string> weights;
  for (const StoredTensor& tensor : result.initializers) weights.insert(tensor.name);
  for (const proto::ValueInfoProto& input : graph.input()) {
    if (!weights.contains(input.name())) result.inputs.push_back(read_port(input));
  }
  result.outputs = map_each(graph.output(), read_port);
  for (proto::NodeProto& node : *graph.mutable_node()) result.nodes.push_back(take_node(node));
  return result;
}

template <typename Owner>
int64_t standard_opset(const Owner& owner, int64_t fallback) {
  for (const proto::OperatorSetIdProto& opset : owner.opset_import()) {
    if (is_standard(opset.domain())) fallback = opset.version();
  }
  return fallback;
}

FileFunction take_function(proto::FunctionProto& function, int64_t model_opset) {
  FileFunction result{standard_opset(function, model_opset),
                      {function.attribute().begin(), function.attribute().end()}};
  for (proto::AttributeProto& attribute : *function.mutable_attribute_proto()) {
    if (!attribute.ref_attr_name().empty()) {
      refuse("function {} has a corrupt default for an attribute; export the model again",
             quote(function.name()));
    }
    result.attributes.push_back(attribute.name());
    result.defaults[attribute.name()] = take_attribute(attribute);
  }
  const auto as_port = [](const std::string& name) { return FilePort{name}; };
  result.body.inputs = map_each(function.input(), as_port);
  result.body.outputs = map_each(function.output(), as_port);
  for (proto::NodeProto& node : *function.mutable_node())
    result.body.nodes.push_back(take_node(node));
  return result;
}

ModelFile read_model(std::istream& bytes, int64_t size, const Folders& folders) {
  check_framing(bytes, size);
  proto::ModelProto model;
  parse(bytes, size, model, "model");
  if (!model.has_graph()) {
    refuse("the file holds no graph, so it is truncated or not an ONNX model; export it again");
  }
  ModelFile file{folders, model.producer_name(), standard_opset(model, 0),
                 take_graph(*model.mutable_graph())};
  if (!file.producer.empty() && !model.producer_version().empty()) {
    file.producer += " " + model.producer_version();
  }
  for (proto::FunctionProto& function : *model.mutable_functions()) {
    const std::string name = full_name(function.domain(), function.name(), function.overload());
    if (!file.functions.emplace(name, take_function(function, file.opset)).second) {
      refuse("the function {} is defined twice; give each a name or overload of its own",
             quote(name));
    }
  }
  return file;
}

}  // namespace

ModelFile read_model_file(const std::filesystem::path& path) {
  check_model_file(path);
  std::ifstream file = open_input(path);
  return read_model(file, static_cast<int64_t>(file_size(path)), folders_of(path));
}

ModelFile parse_model_file(std::string_view bytes, const std::filesystem::path& folder) {
  check_model_bytes(bytes);
  std::istringstream stream{std::string(bytes)};
  return read_model(stream, std::ssize(bytes), {folder});
}

StoredTensor read_tensor_file(const std::filesystem::path& path) {
  std::ifstream file = open_input(path);
  proto::TensorProto tensor;
  parse(file, static_cast<int64_t>(file_size(path)), tensor, "tensor");
  return take_tensor(tensor);
}

}  // namespace tilewright::onnx
