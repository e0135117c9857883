#include "codegen/llvm/scalarize_stores.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <optional>

namespace tilewright {
namespace {

std::optional<unsigned> only_lane(const llvm::Value* mask) {
  const auto* known = llvm::dyn_cast<llvm::Constant>(mask);
  if (known == nullptr) return std::nullopt;
  const unsigned width = llvm::cast<llvm::FixedVectorType>(mask->getType())->getNumElements();
  std::optional<unsigned> found;
  for (unsigned lane = 0; lane < width; ++lane) {
    if (!known->getAggregateElement(lane)->isOneValue()) continue;
    if (found) return std::nullopt;
    found = lane;
  }
  return found;
}

}  // namespace

void scalarize_one_lane_stores(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& each : llvm::make_early_inc_range(llvm::instructions(function))) {
      auto* store = llvm::dyn_cast<llvm::IntrinsicInst>(&each);
      if (store == nullptr || store->getIntrinsicID() != llvm::Intrinsic::masked_store) continue;
      const std::optional<unsigned> lane = only_lane(store->getArgOperand(2));
      if (!lane) continue;
      llvm::IRBuilder<> builder(store);
      llvm::Value* value = builder.CreateExtractElement(store->getArgOperand(0), *lane);
      builder.CreateStore(
          value, builder.CreateConstGEP1_64(value->getType(), store->getArgOperand(1), *lane));
      store->eraseFromParent();
    }
  }
}

}  // namespace tilewright
