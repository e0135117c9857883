// NumPy's .npy files.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "te/array.h"

namespace tilewright {

/// Reads versions 1 to 3, in C or Fortran order and either byte order. Refusals name the file.
Array read_npy(const std::filesystem::path& path);
Array decode_npy(std::string_view bytes);

/// The bytes of a version 1 file. NumPy has no bf16, so that is widened to f32.
std::string encode_npy(const Array& array);

}  // namespace tilewright
