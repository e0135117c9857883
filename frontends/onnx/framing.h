// What the outermost layer of a file's protobuf encoding tells, without parsing or loading it.
#pragma once

#include <cstdint>
#include <istream>

namespace tilewright::onnx {

/// Refuses a TensorFlow graph, and a model that ends inside one of its fields. `file` has `size`
/// bytes, and is left at its start.
void check_framing(std::istream& file, int64_t size);

}  // namespace tilewright::onnx
