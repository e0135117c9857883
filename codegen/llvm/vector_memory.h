// Loading and storing the lanes of a vector, wherever they lie.
//
// Lanes at known distances are covered by as few contiguous accesses as possible, and shuffled into
// place: one for a dense or a reversed row, two for a stride of 2. Lanes that lie far apart go one
// by one, which beats the gather instructions. Those are left for offsets known only at run time.
// Only codegen/llvm's own .cpp files include this.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "codegen/llvm/arithmetic.h"

namespace tilewright {

struct VectorAccess {
  llvm::Type* element;
  llvm::Value* base;
  /// Each lane's distance from `base`, in elements: as numbers if they are known, else as a vector.
  std::vector<int64_t> offsets;
  llvm::Value* varying_offsets = nullptr;
  /// The lanes that count. It is a constant whenever they are known.
  llvm::Value* mask = nullptr;
  /// Whether the elements from one offset to another provably lie inside the buffer.
  std::function<bool(int64_t first, int64_t last)> is_inside;
  /// No other thread sees the buffer, so a store may write back elements that it does not change.
  /// That keeps masked intrinsics away from buffers that should become registers.
  bool is_private = false;
  /// Where `base` lies in a private buffer, if that is known.
  std::optional<int64_t> position = {};
  /// Whether the target can load and store such elements under a mask.
  bool has_masks = true;
  /// Whether it keeps their masks in vector registers, as AVX does before AVX-512.
  bool masks_are_vectors = false;
};

llvm::Value* emit_load(Builder& builder, const VectorAccess& access);
void emit_store(Builder& builder, const VectorAccess& access, llvm::Value* value);
/// Stores lane 0 of all the `parts`, then lane 1 of all, and so on. `first` is that of the first
/// part.
void emit_interleaved_store(Builder& builder, const VectorAccess& first,
                            const std::vector<llvm::Value*>& parts);

/// Whether the mask is a constant with all, or with no lanes set.
bool is_full(llvm::Value* mask);
bool is_empty(llvm::Value* mask);

}  // namespace tilewright
