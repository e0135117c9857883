// Tiles in the registers of AMX.
#include <llvm/IR/IntrinsicsX86.h>

#include "codegen/llvm/tile_emitter.h"
#include "ir/support.h"

namespace tilewright {
namespace {

using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

// The operand of ldtilecfg: a palette number, then the bytes in a row of each tile, and their rows.
constexpr int kConfigBytes = 64;
constexpr int kRowBytesOffset = 16;
constexpr int kRowsOffset = 48;
/// A size is at most 16.
constexpr int kSizeBits = 5;

/// Configuring the tiles takes as long as a dozen products, so the function remembers the sizes
/// that they have, and configures them only when those change.
class AmxEmitter : public TileEmitter {
 public:
  AmxEmitter(Builder& builder, ValueEmitter& values) : builder_(builder), values_(values) {}

  void emit(const TileOp& op) override;
  void release() override;

 private:
  void configure(const std::vector<Index>& sizes);
  /// Runs `code` if the tiles' sizes are not those that `key` stands for. The key 0 means none.
  void on_change(Value* key, const std::function<void()>& code);

  Builder& builder_;
  ValueEmitter& values_;
  Value* current_key_ = nullptr;
  int64_t configurations_ = 0;
};

void AmxEmitter::emit(const TileOp& op) {
  std::vector<Value*> arguments =
      map_each(op.registers, [&](int number) -> Value* { return builder_.getInt8(number); });
  if (const std::optional<Load>& first = op.element) {
    arguments.push_back(values_.address(first->buffer, first->indices.front()));
    arguments.push_back(values_.emit(op.sizes.front() * byte_size(first->buffer.type())));
  }
  const auto call = [&](intrinsic::ID id) { builder_.CreateIntrinsic(id, {}, arguments); };
  switch (op.kind) {
    case TileOp::Kind::Configure: configure(op.sizes); break;
    case TileOp::Kind::Zero: call(intrinsic::x86_tilezero); break;
    case TileOp::Kind::Load: call(intrinsic::x86_tileloadd64); break;
    case TileOp::Kind::Store: call(intrinsic::x86_tilestored64); break;
    case TileOp::Kind::Multiply:
      call(intrinsic::lookupIntrinsicID(op.instruction->llvm_intrinsic));
      break;
  }
  values_.forget_memory();
}

void AmxEmitter::release() {
  on_change(builder_.getInt64(0),
            [&] { builder_.CreateIntrinsic(intrinsic::x86_tilerelease, {}); });
}

void AmxEmitter::configure(const std::vector<Index>& sizes) {
  // The key tells this statement from the others, and holds the few sizes that can vary.
  Index key = ++configurations_;
  std::vector<Index> varying;
  for (const Index& size : sizes) {
    if (!size.is_constant()) add_once(varying, size);
  }
  for (const Index& size : varying) key = (key * (1 << kSizeBits)) + size;
  key *= int64_t{1} << (kSizeBits * (kAmxTiles.most_tiles - varying.size()));

  on_change(values_.emit(key), [&] {
    llvm::Type* type = llvm::FixedVectorType::get(builder_.getInt8Ty(), kConfigBytes);
    Value* bytes = builder_.CreateInsertElement(llvm::Constant::getNullValue(type),
                                                builder_.getInt8(1), uint64_t{0});
    const auto set = [&](size_t position, const Index& size) {
      bytes = builder_.CreateInsertElement(
          bytes, builder_.CreateTrunc(values_.emit(size), builder_.getInt8Ty()), position);
    };
    for (size_t tile = 0; 2 * tile < sizes.size(); ++tile) {
      set(kRowsOffset + tile, sizes[2 * tile]);
      set(kRowBytesOffset + (2 * tile), sizes[(2 * tile) + 1] * 4);
    }
    Value* config = at_entry(builder_).CreateAlloca(type, nullptr, "tile_config");
    builder_.CreateStore(bytes, config);
    builder_.CreateIntrinsic(intrinsic::x86_ldtilecfg, {}, {config});
  });
}

void AmxEmitter::on_change(Value* key, const std::function<void()>& code) {
  if (current_key_ == nullptr) {
    Builder entry = at_entry(builder_);
    current_key_ = entry.CreateAlloca(entry.getInt64Ty(), nullptr, "tile_key");
    entry.CreateStore(entry.getInt64(0), current_key_);
  }
  Value* differs = builder_.CreateICmpNE(builder_.CreateLoad(key->getType(), current_key_), key);
  values_.branch(
      differs,
      [&] {
        code();
        builder_.CreateStore(key, current_key_);
      },
      [] {});
}

}  // namespace

std::unique_ptr<TileEmitter> make_amx_emitter(Builder& builder, ValueEmitter& values) {
  return std::make_unique<AmxEmitter>(builder, values);
}

}  // namespace tilewright
