#include "codegen/llvm/object.h"

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "codegen/gpu/passes.h"
#include "codegen/llvm/machine.h"
#include "codegen/llvm/scalarize_stores.h"
#include "codegen/llvm/targets.h"
#include "codegen/llvm/translate.h"
#include "codegen/loops/unfuse_sums.h"
#include "codegen/passes.h"
#include "ir/printer.h"

namespace tilewright {
namespace {

/// Vectors and unrolling are explicit already. `default<O2>` takes three times as long, and the
/// code runs no faster.
constexpr const char* kPipeline =
    "function(sroa,early-cse,instsimplify,simplifycfg,loop-mssa(licm))";

void set_attributes(llvm::Module& module, const Target& target) {
  // Without these, LLVM splits 512-bit vectors in two on the processors that prefer 256.
  const std::string vector_bits = std::to_string(target.core.vector_bytes * 8);
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.addFnAttr("prefer-vector-width", vector_bits);
    function.addFnAttr("min-legal-vector-width", vector_bits);
    function.setDoesNotThrow();
    // A shared library exports its entry points and no kernel.
    if (!function.hasLocalLinkage()) function.setVisibility(llvm::GlobalValue::HiddenVisibility);
  }
}

bool lacks_fma(const Target& target) {
  return !target.is_gpu() && !target.has("neon") && !target.has("fma");
}

}  // namespace

KernelObject compile_kernel(const Function& lowered, const Target& target,
                            const ListingOptions& listings) {
  KernelObject object{lowered.name, "", lowered.inputs, lowered.outputs};
  object.is_for_gpu = target.is_gpu();
  Function function = target.is_gpu() ? gpu::refine_loops(lowered, listings.after_pass)
                                      : refine_loops(lowered, listings.after_pass);
  if (listings.loops) object.loops = to_string(function);
  if (lacks_fma(target)) function.body = unfuse_sums(function.body);
  function = target.is_gpu() ? gpu::run_loop_passes(std::move(function), listings.after_pass)
                             : run_loop_passes(std::move(function), target, listings.after_pass);
  object.sizes = function.sizes;
  object.uses_tiles = uses_tiles(function.body);
  object.shared_scratch_bytes = function.shared_scratch_bytes;
  object.thread_scratch_bytes = function.thread_scratch_bytes;

  const DeviceCode device =
      target.is_gpu() ? compile_launches(function, target, listings.llvm) : DeviceCode{};
  if (listings.ptx) object.ptx = device.ptx;

  llvm::LLVMContext context;
  context.setDiscardValueNames(!listings.llvm);
  llvm::Module module(function.name, context);
  prepare_module(module, target);
  object.check_messages = translate(function, target, module, target.is_gpu() ? &device : nullptr);
  set_attributes(module, target);
  run_llvm_passes(module, target, kPipeline);
  scalarize_one_lane_stores(module);

  object.llvm = device.llvm;
  if (listings.llvm && !target.is_gpu()) llvm::raw_string_ostream(object.llvm) << module;
  if (listings.assembly) {
    object.assembly = emit_code(*llvm::CloneModule(module), target, CodeForm::Assembly);
  }
  object.bytes = emit_code(module, target, CodeForm::Object);
  return object;
}

}  // namespace tilewright
