// Functions and statements. Expressions are in values.cpp.
#include "codegen/llvm/translate.h"

#include <llvm/IR/Module.h>

#include <cstddef>

#include "codegen/llvm/values.h"
#include "ir/error.h"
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
class FunctionEmitter {
 public:
  FunctionEmitter(Builder& builder, KernelContext& kernel, Value* scratch, Value* team)
      : builder_(builder),
        kernel_(kernel),
        function_(*builder.GetInsertBlock()->getParent()),
        scratch_(scratch),
        team_(team),
        values_(builder, kernel, team) {}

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

  void emit(const Stmt& stmt) {
    match(stmt.node().kind, [&](const auto& kind) { this->emit(kind); });
  }

 private:
  Value* slot(Value* array, size_t position) {
    return builder_.CreateConstGEP1_64(builder_.getInt64Ty(), array, position);
  }

  llvm::AllocaInst* stack_memory(llvm::Type* element, int64_t count, const std::string& name) {
    Builder at_entry(&function_.getEntryBlock(), function_.getEntryBlock().begin());
    return at_entry.CreateAlloca(llvm::ArrayType::get(element, count), nullptr, name);
  }

  void emit(const Block& block) {
    for (const Stmt& stmt : block.statements) emit(stmt);
  }

  void emit(const Store& store) { values_.emit(store); }

  void emit(const If& branch) {
    // Parts of a condition that all lanes share become branches, which cost less than masks.
    const auto* both = branch.condition.operands_of(Op::And);
    if (both != nullptr && branch.otherwise.is_empty()) {
      emit(If{both->front(), make_if(both->back(), branch.then)});
      return;
    }
    values_.branch(branch.condition, [&] { emit(branch.then); }, [&] { emit(branch.otherwise); });
  }

  void emit(const For& loop) {
    if (loop.kind == LoopKind::Vectorized) {
      values_.in_lanes(loop.var, [&] { emit(loop.body); });
    } else {
      ensure(loop.kind == LoopKind::Serial, "the loop passes unroll and outline");
      emit_loop(loop.var, builder_.getInt64(0), values_.emit(loop.var.extent()), loop.body);
    }
  }

  void emit_loop(const Var& var, Value* begin, Value* end, const Stmt& body) {
    BasicBlock* const before = builder_.GetInsertBlock();
    BasicBlock* const top = BasicBlock::Create(builder_.getContext(), var.name(), &function_);
    BasicBlock* const after = BasicBlock::Create(builder_.getContext(), "after");
    builder_.CreateCondBr(builder_.CreateICmpSLT(begin, end), top, after);
    builder_.SetInsertPoint(top);
    llvm::PHINode* counter = builder_.CreatePHI(builder_.getInt64Ty(), 2, var.name());
    counter->addIncoming(begin, before);
    values_.in_loop(var, counter, [&] { emit(body); });
    Value* next = builder_.CreateAdd(counter, builder_.getInt64(1), "", true, true);
    counter->addIncoming(next, builder_.GetInsertBlock());
    builder_.CreateCondBr(builder_.CreateICmpNE(next, end), top, after);
    after->insertInto(&function_);
    builder_.SetInsertPoint(after);
  }

  void emit(const Allocate& scope) {
    const Buffer& buffer = scope.buffer;
    if (scope.scratch_offset) {
      values_.bind(buffer, builder_.CreatePtrAdd(scratch_, values_.emit(*scope.scratch_offset),
                                                 buffer.name()));
      emit(scope.body);
      return;
    }
    llvm::AllocaInst* memory = stack_memory(memory_type(builder_.getContext(), buffer.type()),
                                            buffer.shape().front().value(), buffer.name());
    memory->setAlignment(llvm::Align(64));
    values_.bind(buffer, memory);
    builder_.CreateLifetimeStart(memory);
    emit(scope.body);
    builder_.CreateLifetimeEnd(memory);
  }

  void emit(const Prefetch& hint) {
    Value* address = values_.address(hint.buffer, hint.indices.front());
    // For reading, into the second-level cache, as data.
    builder_.CreateIntrinsic(
        llvm::Intrinsic::prefetch, {builder_.getPtrTy()},
        {address, builder_.getInt32(0), builder_.getInt32(2), builder_.getInt32(1)});
  }

  /// The closure holds the team, then the buffers' addresses, then the variables' values.
  void emit(const Launch& launch) {
    std::vector<Value*> captured{team_};
    for (const Buffer& buffer : launch.buffers) captured.push_back(values_.pointer(buffer));
    for (const Var& var : launch.vars) captured.push_back(values_.emit(Index(var)));
    Value* closure = stack_memory(builder_.getInt64Ty(), std::ssize(captured), "closure");
    for (size_t i = 0; i < captured.size(); ++i)
      builder_.CreateStore(captured[i], slot(closure, i));

    static_assert(offsetof(tw_team, launch) == 0);
    builder_.CreateCall(function_type(builder_.getContext(), "pppi"),
                        builder_.CreateLoad(builder_.getPtrTy(), team_),
                        {team_, define_task(launch), closure, values_.emit(launch.var.extent())});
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
    builder.CreateRetVoid();
    return task;
  }

  Builder& builder_;
  KernelContext& kernel_;
  llvm::Function& function_;
  Value* scratch_;
  Value* team_;
  ValueEmitter values_;
};

}  // namespace

std::vector<std::string> translate(const Function& function, const Target& target,
                                   llvm::Module& module) {
  llvm::Function* kernel =
      llvm::Function::Create(function_type(module.getContext(), "pppp"),
                             llvm::Function::ExternalLinkage, function.name, module);
  Builder builder(BasicBlock::Create(module.getContext(), "entry", kernel));
  KernelContext context{function, target};
  FunctionEmitter emitter(builder, context, kernel->getArg(2), kernel->getArg(3));
  std::vector<Buffer> buffers = function.inputs;
  append(buffers, function.outputs);
  emitter.bind(buffers, kernel->getArg(0), function.sizes, kernel->getArg(1));
  emitter.emit(function.body);
  builder.CreateRetVoid();
  return context.checks;
}

}  // namespace tilewright
