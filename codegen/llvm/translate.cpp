#include "codegen/llvm/translate.h"

#include <llvm/IR/Module.h>

#include <cstddef>

#include "codegen/llvm/statements.h"
#include "codegen/llvm/tile_emitter.h"
#include "ir/error.h"
#include "runtime/cuda/gpu.h"
#include "runtime/kernel.h"

namespace tilewright {
namespace {

using llvm::BasicBlock;
using llvm::Value;

/// The type of tw_kernel, tw_task and tw_team::launch. Each letter is a pointer or an integer.
llvm::FunctionType* function_type(llvm::LLVMContext& context, std::string_view parameters) {
  const auto type_of = [&](char letter) -> llvm::Type* {
    if (letter == 'p') return llvm::PointerType::getUnqual(context);
    return llvm::Type::getInt64Ty(context);
  };
  return llvm::FunctionType::get(llvm::Type::getVoidTy(context), map_each(parameters, type_of),
                                 false);
}

/// Writes the body of a kernel, or of one of its tasks.
class FunctionEmitter : public StatementEmitter {
 public:
  using StatementEmitter::StatementEmitter;

  /// Reads the buffers' addresses and the variables' values from two arrays.
  void bind(const std::vector<Buffer>& buffers, Value* addresses, const std::vector<Var>& vars,
            Value* numbers) {
    for (size_t i = 0; i < buffers.size(); ++i) {
      values_.bind(buffers[i],
                   builder_.CreateLoad(builder_.getPtrTy(), slot(addresses, i), buffers[i].name()));
    }
    for (size_t i = 0; i < vars.size(); ++i) {
      values_.bind(vars[i],
                   builder_.CreateLoad(builder_.getInt64Ty(), slot(numbers, i), vars[i].name()));
    }
  }

  void release_tiles() {
    if (kernel_.uses_tiles) tiles_->release();
  }

  /// From now on, launches are those of `code`. A call without buffers only loads that.
  void use_gpu(const DeviceCode& code, Value* addresses) {
    BasicBlock* const loading = BasicBlock::Create(builder_.getContext(), "loading", &function_);
    BasicBlock* const running = BasicBlock::Create(builder_.getContext(), "running", &function_);
    builder_.CreateCondBr(builder_.CreateIsNull(addresses), loading, running);
    builder_.SetInsertPoint(loading);
    call_team(
        offsetof(tw_gpu, load), "ppi",
        {team_, builder_.CreateGlobalString(code.ptx), builder_.getInt64(code.entries.size())});
    for (size_t i = 0; i < code.entries.size(); ++i) {
      const auto& [name, shared_bytes] = code.entries[i];
      call_team(offsetof(tw_gpu, declare), "pipi",
                {team_, builder_.getInt64(i), builder_.CreateGlobalString(name),
                 builder_.getInt64(shared_bytes)});
    }
    builder_.CreateRetVoid();
    builder_.SetInsertPoint(running);
  }

 private:
  Value* slot(Value* array, size_t position) {
    return builder_.CreateConstGEP1_64(builder_.getInt64Ty(), array, position);
  }

  void emit_special(const Stmt& stmt) override {
    if (const auto* hint = stmt.as<Prefetch>()) {
      emit_prefetch(*hint);
      return;
    }
    if (const auto* op = stmt.as<TileOp>()) {
      tiles_->emit(*op);
      return;
    }
    ensure(stmt.as<Launch>() != nullptr, "the loop passes unroll and outline");
    release_tiles();
    emit_launch(*stmt.as<Launch>());
  }

  /// Calls the function that lies at `offset` in the tw_team, or in the tw_gpu.
  void call_team(size_t offset, std::string_view parameters, const std::vector<Value*>& arguments) {
    Value* member = builder_.CreateConstGEP1_64(builder_.getInt8Ty(), team_, offset);
    builder_.CreateCall(function_type(builder_.getContext(), parameters),
                        builder_.CreateLoad(builder_.getPtrTy(), member), arguments);
  }

  void emit_prefetch(const Prefetch& hint) {
    Value* address = values_.address(hint.buffer, hint.indices.front());
    // For reading, as data. A row that is looked up is needed soon, and goes into the first-level
    // cache; a block of weights goes into the second.
    builder_.CreateIntrinsic(
        llvm::Intrinsic::prefetch, {builder_.getPtrTy()},
        {address, builder_.getInt32(0), builder_.getInt32(hint.indices.front().has_loads() ? 3 : 2),
         builder_.getInt32(1)});
  }

  /// The closure holds the team, then the buffers' addresses, then the variables' values. For a
  /// GPU, the team replaces itself by the address for failed checks, and the scratch memory
  /// follows.
  void emit_launch(const Launch& launch) {
    std::vector<Value*> captured{team_};
    if (launch.thread) captured.push_back(scratch_);
    for (const Buffer& buffer : launch.buffers) captured.push_back(values_.pointer(buffer));
    for (const Var& var : launch.vars) captured.push_back(values_.emit(Index(var)));
    Value* closure = stack_memory(builder_.getInt64Ty(), std::ssize(captured), "closure");
    for (size_t i = 0; i < captured.size(); ++i)
      builder_.CreateStore(captured[i], slot(closure, i));

    Value* count = values_.emit(launch.var.extent());
    if (!launch.thread) {
      call_team(offsetof(tw_team, launch), "pppii",
                {team_, define_task(launch), closure, count, values_.emit(launch.useful_threads)});
      return;
    }
    call_team(offsetof(tw_gpu, launch), "piiipi",
              {team_, builder_.getInt64(launches_++), count, values_.emit(launch.thread->extent()),
               closure, builder_.getInt64(captured.size())});
  }

  llvm::Function* define_task(const Launch& launch) {
    llvm::Function* task = llvm::Function::Create(
        function_type(builder_.getContext(), "piip"), llvm::Function::InternalLinkage,
        function_.getName() + ".task", function_.getParent());
    Builder builder(BasicBlock::Create(builder_.getContext(), "entry", task));
    Value* closure = task->getArg(0);
    FunctionEmitter inner(builder, kernel_, task->getArg(3),
                          builder.CreateLoad(builder.getPtrTy(), closure));
    Value* addresses = inner.slot(closure, 1);
    inner.bind(launch.buffers, addresses, launch.vars,
               inner.slot(addresses, launch.buffers.size()));
    inner.emit_loop(launch.var, task->getArg(1), task->getArg(2), launch.body);
    inner.release_tiles();
    builder.CreateRetVoid();
    return task;
  }

  std::unique_ptr<TileEmitter> tiles_ =
      (kernel_.target.has("neon") ? make_neon_emitter : make_amx_emitter)(builder_, values_);
  size_t launches_ = 0;
};

}  // namespace

std::vector<std::string> translate(const Function& function, const Target& target,
                                   llvm::Module& module, const DeviceCode* device) {
  llvm::Function* kernel =
      llvm::Function::Create(function_type(module.getContext(), "pppp"),
                             llvm::Function::ExternalLinkage, function.name, module);
  Builder builder(BasicBlock::Create(module.getContext(), "entry", kernel));
  KernelContext context{function, target, {}, uses_tiles(function.body)};
  FunctionEmitter emitter(builder, context, kernel->getArg(2), kernel->getArg(3));
  if (device != nullptr) emitter.use_gpu(*device, kernel->getArg(0));
  std::vector<Buffer> buffers = function.inputs;
  append(buffers, function.outputs);
  emitter.bind(buffers, kernel->getArg(0), function.sizes, kernel->getArg(1));
  emitter.emit(function.body);
  emitter.release_tiles();
  builder.CreateRetVoid();
  return device != nullptr ? device->check_messages : context.checks;
}

}  // namespace tilewright
