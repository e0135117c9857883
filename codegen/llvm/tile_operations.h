// Each TileOp as intrinsics of AMX. Only codegen/llvm's own .cpp files include this.
#pragma once

#include "codegen/llvm/values.h"

namespace tilewright {

/// Serves one function. Configuring the tiles takes as long as a dozen products, so the function
/// remembers the sizes that they have, and configures them only when those change.
class TileEmitter {
 public:
  TileEmitter(Builder& builder, ValueEmitter& values) : builder_(builder), values_(values) {}

  void emit(const TileOp& op);
  /// Gives the tiles up. It must come before the function returns, or lets a task run on its
  /// thread.
  void release();

 private:
  void configure(const std::vector<Index>& sizes);
  /// Runs `code` if the tiles' sizes are not those that `key` stands for. The key 0 means none.
  void on_change(llvm::Value* key, const std::function<void()>& code);

  Builder& builder_;
  ValueEmitter& values_;
  llvm::Value* current_key_ = nullptr;
  int64_t configurations_ = 0;
};

}  // namespace tilewright
