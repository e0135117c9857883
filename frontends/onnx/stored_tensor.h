// A tensor as an ONNX file stores it, and its checked conversion to an Array.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "te/array.h"

namespace tilewright::onnx {

/// The type that one of ONNX's TensorProto.DataType codes stands for, if it is supported.
std::optional<DType> find_type(int64_t code);
/// The same, but refuses the others by name.
DType element_type(int64_t code);
/// ONNX's integers of 4 and 2 bits. A tensor of them is held as bytes, one for each element.
struct SubByteType {
  DType held_as;
  int bits;
};
std::optional<SubByteType> find_sub_byte_type(int64_t code);
/// "f32", or ONNX's name for a type that is not supported.
std::string type_name(int64_t code);

/// Where the bytes lie if not in the model. The numbers are text, as in the file.
struct ExternalData {
  std::string location;
  std::string offset;
  std::string length;
};

/// Nothing here is checked until `decode`, so an unused tensor cannot get a model refused.
struct StoredTensor {
  std::string name;
  int64_t type_code = 0;
  std::vector<int64_t> dims;
  /// Little-endian and row-major.
  std::string bytes;
  std::optional<ExternalData> external;
  /// For a sparse tensor, in place of its bytes: its values, then their indices.
  std::vector<StoredTensor> sparse_parts;
};

/// Where a file's external data may lie, in the order in which it is looked for.
using Folders = std::vector<std::filesystem::path>;
/// The folder of `file`, and that of the file which it links to. In the Hugging Face cache, a model
/// and its data are both links into one folder of blobs.
Folders folders_of(const std::filesystem::path& file);

/// The file at an ExternalData's location, which after following links must be inside `folders`.
std::filesystem::path locate(const std::string& location, const Folders& folders);

Array decode(const StoredTensor& tensor, const Folders& folders);

}  // namespace tilewright::onnx
