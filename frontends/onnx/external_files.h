// The files beside an ONNX model that hold its weights.
#pragma once

#include "frontends/onnx/model_file.h"

namespace tilewright::onnx {

/// Each once. A location that names no file inside the model's folder is left out: it is refused
/// when its tensor is decoded, if ever.
std::vector<std::filesystem::path> external_files(const ModelFile& file);

}  // namespace tilewright::onnx
