#include "codegen/llvm/interleave.h"

#include <algorithm>
#include <deque>
#include <unordered_set>

namespace tilewright {

std::vector<llvm::Value*> emit_interleaved(Builder& builder, size_t count,
                                           const std::function<llvm::Value*(size_t)>& emit) {
  if (count == 1) return {emit(0)};
  llvm::BasicBlock* const block = builder.GetInsertBlock();
  std::vector<llvm::Value*> values;
  std::vector<std::deque<llvm::Instruction*>> chains(count);
  std::unordered_set<const llvm::Value*> waiting;
  for (size_t i = 0; i < count; ++i) {
    const llvm::Instruction* const before = block->empty() ? nullptr : &block->back();
    values.push_back(emit(i));
    for (auto each = block->rbegin(); each != block->rend() && &*each != before; ++each) {
      chains[i].push_front(&*each);
      waiting.insert(&*each);
    }
  }
  if (builder.GetInsertBlock() != block) return values;

  const auto waits = [&](const llvm::Value* operand) { return waiting.contains(operand); };
  while (!waiting.empty()) {
    // Later chains lack what they share with the first, so all are made to end together.
    size_t longest = 0;
    for (const auto& chain : chains) longest = std::max(longest, chain.size());
    bool has_moved = false;
    for (std::deque<llvm::Instruction*>& chain : chains) {
      if (chain.empty() || (has_moved && chain.size() < longest) ||
          std::ranges::any_of(chain.front()->operand_values(), waits))
        continue;
      chain.front()->moveBefore(*block, block->end());
      waiting.erase(chain.front());
      chain.pop_front();
      has_moved = true;
    }
  }
  return values;
}

}  // namespace tilewright
