// Tiles of two rows in NEON's vectors, for the matrix products of i8mm.
//
// A vector holds two words of the first row, and then the same two of the second. So a tile of four
// lanes takes two vectors.
#include <llvm/IR/Module.h>

#include <map>

#include "codegen/llvm/tile_emitter.h"

namespace tilewright {
namespace {

using llvm::Value;

class NeonEmitter : public TileEmitter {
 public:
  NeonEmitter(Builder& builder, ValueEmitter& values) : builder_(builder), values_(values) {}

  void emit(const TileOp& op) override {
    switch (op.kind) {
      case TileOp::Kind::Configure: sizes_ = op.sizes; break;
      case TileOp::Kind::Zero:
        for (const int half : {0, 1})
          builder_.CreateStore(llvm::Constant::getNullValue(words(4)), slot(op.registers[0], half));
        break;
      case TileOp::Kind::Load: load(op); break;
      case TileOp::Kind::Store: store(op); break;
      case TileOp::Kind::Multiply: multiply(op); break;
    }
  }

 private:
  [[nodiscard]] llvm::Type* words(int64_t count) const {
    return llvm::FixedVectorType::get(builder_.getInt32Ty(), count);
  }
  [[nodiscard]] const Index& rows_of(const TileOp& op) const {
    return sizes_.at(2 * static_cast<size_t>(op.registers[0]));
  }

  Value* slot(int tile, int half) {
    Value*& memory = slots_[{tile, half}];
    if (memory == nullptr) memory = at_entry(builder_).CreateAlloca(words(4), nullptr, "tile");
    return memory;
  }
  Value* vector(int tile, int half) { return builder_.CreateLoad(words(4), slot(tile, half)); }

  Value* address(const TileOp& op, const Index& row) {
    return values_.address(op.element->buffer,
                           op.element->indices.front() + (row * op.sizes.front()));
  }

  /// A tile with one row holds it twice.
  void load(const TileOp& op) {
    const int count = static_cast<int>(sizes_.at((2 * op.registers[0]) + 1).value());
    Value* first = builder_.CreateAlignedLoad(words(count), address(op, 0), llvm::Align(1));
    Value* second =
        builder_.CreateAlignedLoad(words(count), address(op, rows_of(op) - 1), llvm::Align(1));
    for (int start = 0; start < count; start += 2) {
      builder_.CreateStore(builder_.CreateShuffleVector(
                               first, second, {start, start + 1, count + start, count + start + 1}),
                           slot(op.registers[0], start / 2));
    }
  }

  void store(const TileOp& op) {
    const auto store_row = [&](int row) {
      Value* left = vector(op.registers[0], 0);
      Value* lanes = builder_.CreateShuffleVector(
          left, vector(op.registers[0], 1), {2 * row, (2 * row) + 1, (2 * row) + 4, (2 * row) + 5});
      builder_.CreateAlignedStore(lanes, address(op, row), llvm::Align(4));
    };
    store_row(0);
    values_.branch(rows_of(op) > Index(1), [&] { store_row(1); }, [] {});
    values_.forget_memory();
  }

  /// The instruction wants the two words of each lane of the panel side by side.
  void multiply(const TileOp& op) {
    llvm::Type* bytes = llvm::FixedVectorType::get(builder_.getInt8Ty(), 16);
    const llvm::FunctionCallee product =
        builder_.GetInsertBlock()->getModule()->getOrInsertFunction(
            op.instruction->llvm_intrinsic, words(4), words(4), bytes, bytes);
    Value* rows = builder_.CreateBitCast(vector(op.registers[1], 0), bytes);
    for (const int half : {0, 1}) {
      Value* panel = builder_.CreateBitCast(
          builder_.CreateShuffleVector(vector(op.registers[2], half), llvm::ArrayRef{0, 2, 1, 3}),
          bytes);
      builder_.CreateStore(
          builder_.CreateCall(product, {vector(op.registers[0], half), rows, panel}),
          slot(op.registers[0], half));
    }
  }

  Builder& builder_;
  ValueEmitter& values_;
  /// Those of the last Configure.
  std::vector<Index> sizes_;
  std::map<std::pair<int, int>, Value*> slots_;
};

}  // namespace

std::unique_ptr<TileEmitter> make_neon_emitter(Builder& builder, ValueEmitter& values) {
  return std::make_unique<NeonEmitter>(builder, values);
}

}  // namespace tilewright
