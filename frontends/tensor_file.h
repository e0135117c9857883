// One tensor in a file of its own.
#pragma once

#include <filesystem>

#include "te/array.h"

namespace tilewright {

/// Reads a .npy file, or an ONNX TensorProto if the name ends in .pb. Refusals name the file.
Array read_tensor(const std::filesystem::path& path);

}  // namespace tilewright
