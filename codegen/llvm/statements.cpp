#include "codegen/llvm/statements.h"

#include "codegen/llvm/register_tiles.h"

namespace tilewright {

using llvm::BasicBlock;
using llvm::Value;

void StatementEmitter::emit(const Stmt& stmt) {
  match(
      stmt.node().kind,
      [&](const Block& block) {
        for (const Stmt& part : block.statements) emit(part);
      },
      [&](const Store& store) { values_.emit(store); },
      [&](const If& branch) { emit_branch(branch); },
      [&](const For& loop) {
        if (loop.kind == LoopKind::Vectorized) {
          values_.in_lanes(loop.var, [&] { emit(loop.body); });
        } else if (loop.kind == LoopKind::Serial) {
          emit_loop(loop.var, builder_.getInt64(0), values_.emit(loop.var.extent()), loop.body);
        } else {
          emit_special(stmt);
        }
      },
      [&](const Allocate& scope) { scope.is_shared ? emit_special(stmt) : emit_allocation(scope); },
      [&](const Prefetch&) { emit_special(stmt); }, [&](const Launch&) { emit_special(stmt); },
      [&](const GpuOp&) { emit_special(stmt); }, [&](const TileOp&) { emit_special(stmt); });
}

llvm::AllocaInst* StatementEmitter::stack_memory(llvm::Type* element, int64_t count,
                                                 const std::string& name) {
  Builder at_entry(&function_.getEntryBlock(), function_.getEntryBlock().begin());
  return at_entry.CreateAlloca(llvm::ArrayType::get(element, count), nullptr, name);
}

void StatementEmitter::emit_branch(const If& branch) {
  // Parts of a condition that all lanes share become branches, which cost less than masks.
  const auto* both = branch.condition.operands_of(Op::And);
  if (both != nullptr && branch.otherwise.is_empty()) {
    emit_branch(If{both->front(), make_if(both->back(), branch.then)});
    return;
  }
  values_.branch(branch.condition, [&] { emit(branch.then); }, [&] { emit(branch.otherwise); });
}

void StatementEmitter::emit_loop(const Var& var, Value* begin, Value* end, const Stmt& body) {
  BasicBlock* const before = builder_.GetInsertBlock();
  BasicBlock* const top = BasicBlock::Create(builder_.getContext(), var.name(), &function_);
  BasicBlock* const after = BasicBlock::Create(builder_.getContext(), "after");
  builder_.CreateCondBr(builder_.CreateICmpSLT(begin, end), top, after);
  builder_.SetInsertPoint(top);
  llvm::PHINode* counter = builder_.CreatePHI(builder_.getInt64Ty(), 2, var.name());
  counter->addIncoming(begin, before);
  values_.in_loop(var, counter, before->getTerminator(), [&] { emit(body); });
  Value* next = builder_.CreateAdd(counter, builder_.getInt64(1), "", true, true);
  counter->addIncoming(next, builder_.GetInsertBlock());
  builder_.CreateCondBr(builder_.CreateICmpNE(next, end), top, after);
  after->insertInto(&function_);
  builder_.SetInsertPoint(after);
}

void StatementEmitter::emit_allocation(const Allocate& scope) {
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
  clear_registers_for(scope, builder_, kernel_.target);
  emit(scope.body);
  builder_.CreateLifetimeEnd(memory);
}

}  // namespace tilewright
