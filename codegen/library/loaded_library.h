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
