#include "frontends/tensor_file.h"

#include "frontends/input_file.h"
#include "frontends/npy.h"
#include "frontends/onnx/model_file.h"

namespace tilewright {

Array read_tensor(const std::filesystem::path& path) {
  if (path.extension() != ".pb") return read_npy(path);
  return in_context(path.string(), [&] {
    return onnx::decode(onnx::read_tensor_file(path), onnx::folders_of(path));
  });
}

}  // namespace tilewright
