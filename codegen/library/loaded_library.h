// A NAME.so that was compiled earlier, inside this process.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/library.h"

namespace tilewright {

class LoadedLibrary {
 public:
  /// `name` starts the library's symbols. 0 threads means all available cores.
  LoadedLibrary(const std::filesystem::path& file, const std::string& name, int threads);

  [[nodiscard]] const std::string& signature() const { return signature_; }
  /// The bytes of the file as it was loaded, even if it has been replaced since.
  [[nodiscard]] std::string_view image() const { return {image_.get(), image_bytes_}; }
  [[nodiscard]] bool has_state() const { return reset_ != nullptr; }
  [[nodiscard]] bool is_for_gpu() const { return synchronize_ != nullptr; }

  /// NAME_call, with a failure as a UserError. Threads take turns, and `on_return` runs before
  /// another's call can overwrite the outputs that this one described.
  void call(const std::vector<tw_tensor>& inputs, std::vector<tw_tensor>& outputs,
            const std::function<void()>& on_return);
  /// Waits for the work that calls have left to a GPU.
  void synchronize();
  /// NAME_reset and NAME_seed. They do nothing to a library that lacks them.
  void reset();
  void seed(uint64_t seed);

 private:
  std::shared_ptr<void> library_;
  size_t image_bytes_;
  std::shared_ptr<const char> image_;
  std::shared_ptr<tw_context> context_;
  decltype(&tw_call) call_ = nullptr;
  int (*synchronize_)(tw_context*) = nullptr;  // Only a CUDA library has it.
  decltype(&tw_reset) reset_ = nullptr;
  decltype(&tw_seed) seed_ = nullptr;
  decltype(&tw_error) error_ = nullptr;
  std::string signature_;
  std::mutex turn_;
};

}  // namespace tilewright
