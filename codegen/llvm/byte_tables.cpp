#include "codegen/llvm/byte_tables.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

#include "te/quantization.h"

namespace tilewright {
namespace {

using llvm::Value;

constexpr unsigned kPermutedBytes = 64;

/// Each permutation covers half of the table, and the top bit of a byte picks between them.
Value* by_permutations(Builder& builder, Value* table, Value* bytes, unsigned width) {
  Value* picks = builder.CreateShuffleVector(
      bytes, llvm::createSequentialMask(0, width, kPermutedBytes - width));
  const auto quarter = [&](int number) {
    return builder.CreateAlignedLoad(picks->getType(),
                                     builder.CreateConstGEP1_64(picks->getType(), table, number),
                                     llvm::Align(1));
  };
  const auto half = [&](int number) {
    Value* all = builder.CreateIntrinsic(llvm::Intrinsic::x86_avx512_vpermi2var_qi_512, {},
                                         {quarter(2 * number), picks, quarter((2 * number) + 1)});
    return builder.CreateShuffleVector(all, llvm::createSequentialMask(0, width, 0));
  };
  Value* low = half(0);
  Value* high = half(1);
  return builder.CreateSelect(builder.CreateIsNeg(bytes), high, low);
}

}  // namespace

std::optional<Expr> byte_that_picks(const Load& read) {
  const Index& index = read.indices.front();
  if (!is_byte_table(read.buffer) || index.terms().size() != 1) return std::nullopt;
  const Atom& atom = index.terms().front().atom;
  const auto* loaded = std::get_if<atoms::Loaded>(&atom->kind);
  if (loaded == nullptr || index != Index(atom)) return std::nullopt;
  const Expr wide(loaded->value);
  const auto* source = wide.operands_of(Op::Cast);
  if (source == nullptr || source->front().type() != DType::U8) return std::nullopt;
  return source->front();
}

Value* emit_lookup(Builder& builder, const Target& target, Value* table, Value* bytes) {
  const unsigned width = llvm::cast<llvm::FixedVectorType>(bytes->getType())->getNumElements();
  if (target.has("avx512vbmi") && width <= kPermutedBytes)
    return by_permutations(builder, table, bytes, width);

  // A lane that is switched off may hold an undefined byte, which must still be just one value.
  bytes = builder.CreateFreeze(bytes);
  Value* result = llvm::PoisonValue::get(bytes->getType());
  for (unsigned lane = 0; lane < width; ++lane) {
    Value* position =
        builder.CreateZExt(builder.CreateExtractElement(bytes, lane), builder.getInt64Ty());
    Value* entry = builder.CreateLoad(builder.getInt8Ty(), builder.CreatePtrAdd(table, position));
    result = builder.CreateInsertElement(result, entry, lane);
  }
  return result;
}

}  // namespace tilewright
