#include "codegen/llvm/ptx.h"

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

#include "codegen/llvm/gpu_operations.h"
#include "codegen/llvm/machine.h"
#include "codegen/llvm/statements.h"
#include "ir/error.h"
#include "ir/lanes.h"
#include "runtime/cuda/gpu.h"
#include "schedules/shared_memory.h"

namespace tilewright {
namespace {

using llvm::Value;

/// The back end has passes of its own for addresses. These remove the buffers that stand for
/// registers, and the widening of indices that fit in 32 bits.
constexpr const char* kPipeline =
    "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),"
    "early-cse<memssa>)";

/// PTX 7.0 came with sm_80, and with CUDA 11. LLVM raises it to what a later processor needs.
Target device_of(const Target& target) {
  return {.triple = "nvptx64-nvidia-cuda",
          .cpu = fmt::format("sm_{}", target.sm),
          .features = target.sm <= 80 ? "+ptx70" : ""};
}

class LaunchEmitter : public StatementEmitter {
 public:
  LaunchEmitter(Builder& builder, KernelContext& kernel, llvm::Function& entry)
      : StatementEmitter(builder, kernel, entry.getArg(1), entry.getArg(0)) {}

  void define(const Launch& launch) {
    auto* argument = function_.arg_begin() + 2;
    for (const Buffer& buffer : launch.buffers) values_.bind(buffer, argument++);
    for (const Var& var : launch.vars) values_.bind(var, argument++);
    bind_number(launch.var, llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x);
    bind_number(*launch.thread, llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x);
    emit(launch.body);
    builder_.CreateRetVoid();
  }

 private:
  void bind_number(const Var& var, llvm::Intrinsic::ID source) {
    llvm::CallInst* number = builder_.CreateIntrinsic(source, {});
    const int64_t end = std::min<int64_t>(var.extent().bounds().high, INT32_MAX);
    number->addRangeRetAttr({llvm::APInt(32, 0), llvm::APInt(32, end)});
    values_.bind(var, builder_.CreateZExt(number, builder_.getInt64Ty(), var.name()));
  }

  void emit_special(const Stmt& stmt) override {
    if (const auto* op = stmt.as<GpuOp>()) {
      emit_gpu_operation(builder_, values_, *op);
    } else if (const auto* scope = stmt.as<Allocate>()) {
      values_.bind(scope->buffer,
                   builder_.CreatePtrAdd(shared_memory(), values_.emit(*scope->scratch_offset)));
      emit(scope->body);
    } else {
      ensure(is_loop(stmt, LoopKind::Threads), "a launch has no other loops left");
      emit(stmt.as<For>()->body);
    }
  }

  /// Each launch says how much of it there is.
  Value* shared_memory() {
    constexpr const char* kName = "tw_shared";
    llvm::Module& module = *function_.getParent();
    if (llvm::GlobalVariable* known = module.getGlobalVariable(kName)) return known;
    auto* memory =
        new llvm::GlobalVariable(module, llvm::ArrayType::get(builder_.getInt8Ty(), 0),
                                 /*isConstant=*/false, llvm::GlobalValue::ExternalLinkage, nullptr,
                                 kName, nullptr, llvm::GlobalValue::NotThreadLocal, kSharedSpace);
    memory->setAlignment(llvm::Align(128));
    return memory;
  }
};

void define_entry(const Launch& launch, const std::string& name, KernelContext& kernel,
                  llvm::Module& module) {
  if (const size_t count = launch.buffers.size() + launch.vars.size();
      count + 2 > TW_MOST_GPU_ARGUMENTS) {
    refuse(
        "the kernel of {} needs {} tensors and sizes, but a GPU's takes at most {}; join its "
        "operands in several steps",
        quote(kernel.function.outputs.back().name()), count, TW_MOST_GPU_ARGUMENTS - 2);
  }
  Builder builder(module.getContext());
  std::vector<llvm::Type*> parameters(2 + launch.buffers.size(), builder.getPtrTy(kGlobalSpace));
  parameters.resize(parameters.size() + launch.vars.size(), builder.getInt64Ty());
  auto* entry =
      llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), parameters, false),
                             llvm::Function::ExternalLinkage, name, module);
  entry->setCallingConv(llvm::CallingConv::PTX_Kernel);
  entry->setConvergent();
  entry->setDoesNotThrow();
  entry->addFnAttr("nvvm.reqntid", std::to_string(launch.thread->extent().value()));
  // Told that one block may have a multiprocessor's registers, ptxas does not spill to fit more.
  entry->addFnAttr("nvvm.minctasm", "1");
  for (unsigned i = 0; i < launch.buffers.size(); ++i) {
    if (!contains(kernel.function.inputs, launch.buffers[i])) continue;
    entry->addParamAttr(2 + i, llvm::Attribute::ReadOnly);
    entry->addParamAttr(2 + i, llvm::Attribute::NoAlias);
  }
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "entry", entry));
  LaunchEmitter(builder, kernel, *entry).define(launch);
}

}  // namespace

DeviceCode compile_launches(const Function& function, const Target& target, bool lists_llvm) {
  const Target device = device_of(target);
  llvm::LLVMContext context;
  context.setDiscardValueNames(!lists_llvm);
  llvm::Module module(function.name, context);
  prepare_module(module, device);

  DeviceCode code;
  KernelContext kernel{function, target};
  for_each_stmt(function.body, [&](const Stmt& part) {
    if (part.as<Launch>() == nullptr) return;
    code.entries.push_back(
        {fmt::format("{}_{}", function.name, code.entries.size()), shared_bytes(part)});
    define_entry(*part.as<Launch>(), code.entries.back().name, kernel, module);
  });
  code.check_messages = kernel.checks;
  run_llvm_passes(module, device, kPipeline);
  if (lists_llvm) llvm::raw_string_ostream(code.llvm) << module;
  code.ptx = emit_code(module, device, CodeForm::Assembly);
  return code;
}

}  // namespace tilewright
