#include "frontends/onnx/model_file.h"

#include <onnx/onnx_pb.h>

#include <cstring>
#include <limits>
#include <unordered_set>

#include "frontends/file_checks.h"
#include "frontends/input_file.h"

namespace tilewright::onnx {
namespace {

namespace proto = ::onnx;

void parse(const std::filesystem::path& path, google::protobuf::Message& message,
           std::string_view kind) {
  std::ifstream file = open_input(path);
  if (file_size(path) >= std::numeric_limits<int32_t>::max()) {
    refuse("an ONNX file cannot be 2 GB or larger; save the weights as external data");
  }
  if (!message.ParseFromIstream(&file)) {
    refuse("the file is truncated, corrupt, or not an ONNX {}; export or download it again", kind);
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
  }
  return stored;
}

Attribute take_attribute(proto::AttributeProto& attribute) {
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
    default: return std::monostate();
  }
}

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

FileNode take_node(proto::NodeProto& node) {
  FileNode result{
      node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name(),
      is_standard(node.domain()) ? node.op_type() : node.domain() + "." + node.op_type(),
      {node.input().begin(), node.input().end()},
      {node.output().begin(), node.output().end()}};
  for (proto::AttributeProto& attribute : *node.mutable_attribute()) {
    result.attributes[attribute.name()] = take_attribute(attribute);
  }
  return result;
}

/// Exporters write an open size as nothing, as -1 or as "?".
DeclaredSize read_size(const proto::TensorShapeProto::Dimension& size) {
  if (size.has_dim_value() && size.dim_value() >= 0) return size.dim_value();
  return size.dim_param() == "?" ? std::string() : size.dim_param();
}

FilePort read_port(const proto::ValueInfoProto& value) {
  const proto::TypeProto::Tensor& tensor = value.type().tensor_type();
  FilePort port{value.name(), value.type().has_tensor_type(), tensor.elem_type()};
  if (tensor.has_shape()) port.shape = map_each(tensor.shape().dim(), read_size);
  return port;
}

}  // namespace

ModelFile read_model_file(const std::filesystem::path& path) {
  check_model_file(path);
  proto::ModelProto model;
  parse(path, model, "model");
  if (!model.has_graph()) {
    refuse("the file holds no graph, so it is truncated or not an ONNX model; export it again");
  }
  ModelFile file{path.parent_path(), model.producer_name()};
  if (!file.producer.empty() && !model.producer_version().empty()) {
    file.producer += " " + model.producer_version();
  }
  for (const proto::OperatorSetIdProto& opset : model.opset_import()) {
    if (is_standard(opset.domain())) file.opset = opset.version();
  }
  proto::GraphProto& graph = *model.mutable_graph();
  for (proto::TensorProto& tensor : *graph.mutable_initializer()) {
    file.initializers.push_back(take_tensor(tensor));
  }
  for (const proto::SparseTensorProto& tensor : graph.sparse_initializer()) {
    file.initializers.push_back({.name = tensor.values().name(), .sparse_parts = {{}, {}}});
  }
  std::unordered_set<std::string> weights;
  for (const StoredTensor& tensor : file.initializers) weights.insert(tensor.name);
  for (const proto::ValueInfoProto& input : graph.input()) {
    if (!weights.contains(input.name())) file.inputs.push_back(read_port(input));
  }
  file.outputs = map_each(graph.output(), read_port);
  for (proto::NodeProto& node : *graph.mutable_node()) file.nodes.push_back(take_node(node));
  return file;
}

StoredTensor read_tensor_file(const std::filesystem::path& path) {
  proto::TensorProto tensor;
  parse(path, tensor, "tensor");
  return take_tensor(tensor);
}

}  // namespace tilewright::onnx
