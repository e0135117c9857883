// Loading a compiled kernel into this process.
#pragma once

#include <memory>

#include "codegen/llvm/object.h"
#include "runtime/kernel.h"

namespace llvm {
class SectionMemoryManager;
}

namespace tilewright {

/// Owns the loaded code. Kernels share nothing, so threads may load and free them at once.
class JitKernel {
 public:
  /// `object` must be for a target that passes `check_runs_here`.
  explicit JitKernel(const KernelObject& object);
  JitKernel(JitKernel&& other) noexcept;
  JitKernel& operator=(JitKernel&& other) noexcept;
  ~JitKernel();

  [[nodiscard]] tw_kernel* function() const { return function_; }

 private:
  std::unique_ptr<llvm::SectionMemoryManager> memory_;
  tw_kernel* function_ = nullptr;
};

}  // namespace tilewright
