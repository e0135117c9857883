// Each TileOp as LLVM instructions. Only codegen/llvm's own .cpp files include this.
#pragma once

#include <memory>

#include "codegen/llvm/values.h"

namespace tilewright {

/// Serves one function.
class TileEmitter {
 public:
  TileEmitter() = default;
  TileEmitter(const TileEmitter&) = delete;
  TileEmitter& operator=(const TileEmitter&) = delete;
  virtual ~TileEmitter() = default;

  virtual void emit(const TileOp& op) = 0;
  /// Gives the tiles up. It must come before the function returns, or lets a task run on its
  /// thread.
  virtual void release() {}
};

std::unique_ptr<TileEmitter> make_amx_emitter(Builder& builder, ValueEmitter& values);
std::unique_ptr<TileEmitter> make_neon_emitter(Builder& builder, ValueEmitter& values);

/// Inserts at the start of the function that `builder` is in.
inline Builder at_entry(const Builder& builder) {
  llvm::BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  return {&entry, entry.begin()};
}

}  // namespace tilewright
