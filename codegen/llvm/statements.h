// The statements that mean the same on every processor. Expressions are in values.h. Only
// codegen/llvm's own .cpp files include this.
#pragma once

#include "codegen/llvm/values.h"

namespace tilewright {

/// Writes the body of one function.
class StatementEmitter {
 public:
  /// `team` is as for ValueEmitter.
  StatementEmitter(Builder& builder, KernelContext& kernel, llvm::Value* scratch, llvm::Value* team)
      : builder_(builder),
        kernel_(kernel),
        function_(*builder.GetInsertBlock()->getParent()),
        scratch_(scratch),
        team_(team),
        values_(builder, kernel, team) {}
  StatementEmitter(const StatementEmitter&) = delete;
  StatementEmitter& operator=(const StatementEmitter&) = delete;
  virtual ~StatementEmitter() = default;

  void emit(const Stmt& stmt);

 protected:
  /// A launch, a hint, a GpuOp, a TileOp, a loop over threads or shared memory.
  virtual void emit_special(const Stmt& stmt) = 0;

  void emit_loop(const Var& var, llvm::Value* begin, llvm::Value* end, const Stmt& body);
  llvm::AllocaInst* stack_memory(llvm::Type* element, int64_t count, const std::string& name);

  // NOLINTBEGIN(readability-identifier-naming): they are private to the few emitters.
  Builder& builder_;
  KernelContext& kernel_;
  llvm::Function& function_;
  llvm::Value* scratch_;
  llvm::Value* team_;
  ValueEmitter values_;
  // NOLINTEND(readability-identifier-naming)

 private:
  void emit_branch(const If& branch);
  void emit_allocation(const Allocate& scope);
};

}  // namespace tilewright
