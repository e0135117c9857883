#include "frontends/onnx/stored_tensor.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "frontends/input_file.h"
#include "ir/printer.h"
#include "te/tensor.h"

namespace tilewright::onnx {
namespace {

namespace fs = std::filesystem;

/// By code. Supported types have our own spelling.
constexpr auto kTypeNames = std::to_array<std::string_view>({"undefined",
                                                             "f32",
                                                             "u8",
                                                             "i8",
                                                             "u16",
                                                             "i16",
                                                             "i32",
                                                             "i64",
                                                             "string",
                                                             "bool",
                                                             "f16",
                                                             "f64",
                                                             "u32",
                                                             "u64",
                                                             "complex64",
                                                             "complex128",
                                                             "bf16",
                                                             "float8e4m3fn",
                                                             "float8e4m3fnuz",
                                                             "float8e5m2",
                                                             "float8e5m2fnuz",
                                                             "uint4",
                                                             "int4",
                                                             "float4e2m1",
                                                             "float8e8m0",
                                                             "uint2",
                                                             "int2"});

int64_t parse_byte_count(const std::string& text, std::string_view field) {
  int64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < 0) {
    refuse("the {} is {}, not a count of bytes; export the model again", field, quote(text));
  }
  return count;
}

Array read_external(const ExternalData& data, const Folders& folders, DType type,
                    const std::vector<int64_t>& dims, int64_t needed) {
  const fs::path path = locate(data.location, folders);
  std::ifstream file = open_input(path);
  const int64_t offset = data.offset.empty() ? 0 : parse_byte_count(data.offset, "offset");
  const int64_t rest = std::max<int64_t>(static_cast<int64_t>(file_size(path)) - offset, 0);
  const int64_t length = data.length.empty() ? needed : parse_byte_count(data.length, "length");
  if (length != needed || rest < needed) {
    refuse("{} bytes are needed from offset {}, but it has {}; use the file saved with this model",
           needed, offset, length != needed ? length : rest);
  }
  Array array(type, dims);
  if (!file.seekg(offset).read(reinterpret_cast<char*>(array.data()), needed)) {
    refuse("the file cannot be read to its end; check the disk");
  }
  return array;
}

Shape checked_shape(const StoredTensor& tensor) {
  if (tensor.dims.size() > kMaxRank) {
    refuse("it has {} axes, but at most {} are supported; merge some", tensor.dims.size(),
           kMaxRank);
  }
  Shape shape(tensor.dims.begin(), tensor.dims.end());
  if (std::ranges::any_of(tensor.dims, [](int64_t size) { return size < 0; })) {
    refuse("the shape {} has a negative size; export the model again", to_string(shape));
  }
  return shape;
}

/// The tensor's bytes as an array of `dims`.
Array read_bytes(const StoredTensor& tensor, const Folders& folders, DType type,
                 const std::vector<int64_t>& dims) {
  const int64_t needed = (element_count({dims.begin(), dims.end()}) * byte_size(type)).value();
  if (tensor.external && needed > 0) {
    return in_context("external data " + quote(tensor.external->location),
                      [&] { return read_external(*tensor.external, folders, type, dims, needed); });
  }
  if (std::ssize(tensor.bytes) != needed) {
    refuse("{} takes {} bytes, but the file holds {} for it; export it again with its data",
           type_name(tensor.type_code) + to_string(checked_shape(tensor)), needed,
           tensor.bytes.size());
  }
  Array array(type, dims);
  std::ranges::copy(tensor.bytes, reinterpret_cast<char*>(array.data()));
  return array;
}

Array read_elements(const StoredTensor& tensor, const Folders& folders) {
  const std::optional<SubByteType> short_type = find_sub_byte_type(tensor.type_code);
  const DType type = short_type ? short_type->held_as : element_type(tensor.type_code);
  const Shape shape = checked_shape(tensor);
  if (!short_type) return read_bytes(tensor, folders, type, tensor.dims);

  const int bits = short_type->bits;
  const int64_t per_byte = 8 / bits;
  const Array packed =
      read_bytes(tensor, folders, DType::U8, {ceil_div(element_count(shape).value(), per_byte)});
  Array array(type, tensor.dims);
  const int sign = is_signed(type) ? 1 << (bits - 1) : 0;
  for (int64_t i = 0; i < array.size(); ++i) {
    const int code =
        static_cast<int>(packed.data()[i / per_byte] >> (i % per_byte * bits)) & ((1 << bits) - 1);
    array.data()[i] = static_cast<std::byte>((code ^ sign) - sign);
  }
  return array;
}

/// The index of a value is its row-major position, or one number for each axis.
Array read_sparse(const StoredTensor& tensor, const Folders& folders) {
  const Shape shape = checked_shape(tensor);
  const Array values = read_elements(tensor.sparse_parts.at(0), folders);
  const int64_t count = values.size();
  if (count == 0) return Array(values.type(), tensor.dims);
  const Array indices = read_elements(tensor.sparse_parts.at(1), folders);
  const bool is_flat = indices.dims() == std::vector{count};
  if (indices.type() != DType::I64 ||
      (!is_flat && indices.dims() != std::vector<int64_t>{count, std::ssize(shape)})) {
    refuse("its sparse indices are {0}, but must be i64[{1}] or i64[{1}, {2}]; export it again",
           describe_type(indices.type(), indices.shape()), count, shape.size());
  }
  Array array(values.type(), tensor.dims);
  const std::vector<int64_t> extents = is_flat ? std::vector{array.size()} : tensor.dims;
  for (int64_t i = 0, next = 0; i < count; ++i) {
    int64_t position = 0;
    for (const int64_t extent : extents) {
      const int64_t index = indices.at(next++).integer();
      if (index < 0 || index >= extent || array.size() == 0) {
        refuse("its sparse index {} lies outside {}; export it again", index, to_string(shape));
      }
      position = (position * extent) + index;
    }
    array.set(position, values.at(i));
  }
  return array;
}

}  // namespace

std::optional<DType> find_type(int64_t code) { return parse_dtype(type_name(code)); }

std::optional<SubByteType> find_sub_byte_type(int64_t code) {
  const std::string name = type_name(code);
  if (name == "int4" || name == "int2") return SubByteType{DType::I8, name.back() - '0'};
  if (name == "uint4" || name == "uint2") return SubByteType{DType::U8, name.back() - '0'};
  return std::nullopt;
}

DType element_type(int64_t code) {
  if (const std::optional<DType> type = find_type(code)) return *type;
  refuse(
      "the element type {} is not supported; use floats of 16 to 64 bits, integers of 8 to 64 "
      "bits, or booleans",
      type_name(code));
}

std::string type_name(int64_t code) {
  const bool is_known = code >= 0 && code < std::ssize(kTypeNames);
  return is_known ? std::string(kTypeNames.at(code)) : fmt::format("number {}", code);
}

Folders folders_of(const fs::path& file) {
  Folders folders{file.parent_path()};
  std::error_code ignored;
  if (is_symlink(file, ignored)) folders.push_back(fs::canonical(file, ignored).parent_path());
  return folders;
}

/// Follows links first: a model from a stranger must not copy the user's files into a library.
fs::path locate(const std::string& location, const Folders& folders) {
  if (location.find('\0') != std::string::npos)
    refuse("that is no file name; export the model again");
  std::error_code error = std::make_error_code(std::errc::no_such_file_or_directory);
  for (const fs::path& folder : folders) {
    const fs::path file = fs::canonical(folder / location, error);
    if (error) continue;
    const auto holds_file = [&](const fs::path& each) {
      const fs::path root = fs::canonical(each.empty() ? "." : each, error);
      return !error && std::ranges::mismatch(root, file).in1 == root.end();
    };
    if (std::ranges::any_of(folders, holds_file)) return folder / location;
    refuse("the file is outside the model's folder; copy it in, and name it from there");
  }
  refuse("{}; put the file next to the model", error.message());
}

Array decode(const StoredTensor& tensor, const Folders& folders) {
  Array array =
      tensor.sparse_parts.empty() ? read_elements(tensor, folders) : read_sparse(tensor, folders);
  // Kernels count on true being 1.
  for (int64_t i = 0; array.type() == DType::Bool && i < array.size(); ++i)
    array.set(i, array.at(i));
  return array;
}

}  // namespace tilewright::onnx
