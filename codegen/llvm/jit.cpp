#include "codegen/llvm/jit.h"

#include <dlfcn.h>
#include <llvm/ExecutionEngine/RuntimeDyld.h>
#include <llvm/ExecutionEngine/SectionMemoryManager.h>
#include <llvm/Object/ObjectFile.h>

#include <bit>

#include "ir/error.h"

namespace tilewright {
namespace {

class ProcessMemory : public llvm::SectionMemoryManager {
 public:
  /// One reservation for all the sections keeps them within reach of 32-bit offsets.
  ProcessMemory() : SectionMemoryManager(nullptr, /*ReserveAlloc=*/true) {}

  /// LLVM may turn a loop or an operation into a call of libc or libm.
  uint64_t getSymbolAddress(const std::string& name) override {
    return std::bit_cast<uint64_t>(dlsym(RTLD_DEFAULT, name.c_str()));
  }
};

}  // namespace

JitKernel::JitKernel(const KernelObject& object) {
  auto file = llvm::object::ObjectFile::createObjectFile({object.bytes, object.symbol});
  if (!file) internal_error(llvm::toString(file.takeError()));

  auto memory = std::make_unique<ProcessMemory>();
  llvm::RuntimeDyld loader(*memory, *memory);
  loader.loadObject(**file);
  if (!loader.hasError()) loader.resolveRelocations();
  if (loader.hasError()) internal_error(loader.getErrorString().str());
  if (std::string problem; memory->finalizeMemory(&problem)) {
    refuse("this system does not let a program run the code that it generates: {}", problem);
  }
  function_ = std::bit_cast<tw_kernel*>(loader.getSymbol(object.symbol).getAddress());
  ensure(function_ != nullptr, "an object defines its kernel");
  memory_ = std::move(memory);
}

JitKernel::JitKernel(JitKernel&& other) noexcept = default;
JitKernel& JitKernel::operator=(JitKernel&& other) noexcept = default;
JitKernel::~JitKernel() = default;

}  // namespace tilewright
