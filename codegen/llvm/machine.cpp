#include "codegen/llvm/machine.h"

#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <new>

#include "ir/error.h"

namespace tilewright {
namespace {

void set_up_llvm() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeX86AsmParser();  // For the runtime's inline assembly.
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { throw std::bad_alloc(); });
  // LLVM cannot go on after these. Left alone it would exit with 1, which blames the input.
  llvm::install_fatal_error_handler([](void*, const char* reason, bool) {
    std::fprintf(stderr, "LLVM failed: %s\n", reason);
    std::abort();
  });
}

/// A machine caches its subtargets, which take longer to build than a small kernel does, and must
/// not be shared between threads.
llvm::TargetMachine& machine_for(const Target& target) {
  thread_local std::map<std::string, std::unique_ptr<llvm::TargetMachine>> machines;
  auto& machine = machines[fmt::format("{} {} {}", target.triple, target.cpu, target.features)];
  if (!machine) {
    // Without this, LLVM splits vpdpwssd in two to shorten one chain, where a tile has many.
    const std::string tuning = target.has("sse2") ? "+fast-dpwssd," : "";
    llvm::TargetOptions options;
    options.MCOptions.AsmVerbose = !target.is_gpu();  // Its comments mark loops and spills.
    machine.reset(find_back_end(target.triple)
                      .createTargetMachine(llvm::Triple(target.triple), target.cpu,
                                           tuning + target.features, options, llvm::Reloc::PIC_));
  }
  return *machine;
}

}  // namespace

const llvm::Target& find_back_end(const std::string& triple) {
  static std::once_flag once;
  std::call_once(once, set_up_llvm);
  std::string problem;
  const llvm::Target* back_end = llvm::TargetRegistry::lookupTarget(llvm::Triple(triple), problem);
  ensure(back_end != nullptr, problem);
  return *back_end;
}

void prepare_module(llvm::Module& module, const Target& target) {
  module.setTargetTriple(llvm::Triple(target.triple));
  module.setDataLayout(machine_for(target).createDataLayout());
  module.setPICLevel(llvm::PICLevel::BigPIC);
}

void run_llvm_passes(llvm::Module& module, const Target& target, const char* pipeline) {
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::verifyModule(module, &stream)) internal_error("malformed LLVM IR: " + problems);

  // The C interface spares this file PassBuilder.h, which would triple the time to build it.
  const std::unique_ptr<LLVMOpaquePassBuilderOptions, void (*)(LLVMPassBuilderOptionsRef)> options(
      LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
  auto* machine = reinterpret_cast<LLVMTargetMachineRef>(&machine_for(target));
  if (LLVMErrorRef error = LLVMRunPasses(llvm::wrap(&module), pipeline, machine, options.get())) {
    internal_error(llvm::toString(llvm::unwrap(error)));
  }
}

std::string emit_code(llvm::Module& module, const Target& target, CodeForm form) {
  llvm::SmallString<0> code;
  {
    llvm::raw_svector_ostream stream(code);
    llvm::legacy::PassManager passes;
    const auto type = form == CodeForm::Object ? llvm::CodeGenFileType::ObjectFile
                                               : llvm::CodeGenFileType::AssemblyFile;
    ensure(!machine_for(target).addPassesToEmitFile(passes, stream, nullptr, type),
           "the back end writes objects and assembly");
    passes.run(module);
  }
  return std::string(code);
}

}  // namespace tilewright
