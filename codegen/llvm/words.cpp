#include "codegen/llvm/words.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>

#include "ir/support.h"

namespace tilewright {
namespace {

using llvm::Value;

unsigned width_of(const Value* value) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return vector != nullptr ? vector->getNumElements() : 1;
}

/// The elements of all the words in one vector.
Value* elements_of(Builder& builder, Value* words, DType type) {
  llvm::Type* element =
      type == DType::BF16 ? builder.getBFloatTy() : builder.getIntNTy(8 * byte_size(type));
  const unsigned bits = width_of(words) * words->getType()->getScalarSizeInBits();
  return builder.CreateBitCast(
      words, llvm::FixedVectorType::get(element, bits / element->getScalarSizeInBits()));
}

Value* call_row(Builder& builder, const Target& target, const DotInstruction& row, Value* total,
                Value* first, Value* second) {
  const auto [first_type, second_type] = element_types(row.op);
  std::vector<Value*> arguments{elements_of(builder, first, first_type),
                                elements_of(builder, second, second_type)};
  if (row.accumulates) arguments.insert(arguments.begin(), total);
  const auto types = map_each(arguments, [](Value* each) { return each->getType(); });
  const bool gives_pairs = row.op == Op::DotSmall;
  llvm::Type* type = gives_pairs
                         ? llvm::FixedVectorType::get(builder.getInt16Ty(), 2 * width_of(total))
                         : total->getType();
  const llvm::FunctionCallee intrinsic = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      row.llvm_intrinsic, llvm::FunctionType::get(type, types, false));
  Value* result = builder.CreateCall(intrinsic, arguments);
  if (gives_pairs) {
    return emit_dot(builder, target, Op::DotI16, total,
                    builder.CreateBitCast(result, total->getType()),
                    llvm::ConstantInt::get(total->getType(), 0x10001));
  }
  return row.accumulates ? result : builder.CreateAdd(total, result);
}

/// The definition, one element of the words after another.
Value* plain_dot(Builder& builder, Op op, Value* total, Value* first, Value* second) {
  const auto [first_type, second_type] = element_types(op);
  const int bits = 8 * byte_size(first_type);
  for (int end = bits; end <= 32; end += bits) {
    const auto element = [&](Value* word, DType type) {
      Value* on_top = builder.CreateShl(word, 32 - end);
      if (is_float(type))
        return builder.CreateBitCast(builder.CreateAnd(on_top, 0xffff0000), total->getType());
      return is_signed(type) ? builder.CreateAShr(on_top, 32 - bits)
                             : builder.CreateLShr(on_top, 32 - bits);
    };
    Value* a = element(first, first_type);
    Value* b = element(second, second_type);
    total = is_float(first_type) ? builder.CreateFAdd(total, builder.CreateFMul(a, b))
                                 : builder.CreateAdd(total, builder.CreateMul(a, b));
  }
  return total;
}

/// Flipping the top bit of a byte changes its type, and its value by 128. A second product undoes
/// that.
Value* by_mixed_signs(Builder& builder, const Target& target, Op op, Value* total, Value* first,
                      Value* second) {
  Value* top_bits = llvm::ConstantInt::get(first->getType(), 0x80808080);
  const auto dot = [&](Value* start, Value* changed) {
    const bool is_first = op == Op::DotI8I8;
    return emit_dot(builder, target, Op::DotU8I8, start, is_first ? changed : first,
                    is_first ? second : changed);
  };
  Value* flipped = dot(total, builder.CreateXor(op == Op::DotI8I8 ? first : second, top_bits));
  return builder.CreateSub(flipped, dot(llvm::Constant::getNullValue(total->getType()), top_bits));
}

}  // namespace

Value* emit_dot(Builder& builder, const Target& target, Op op, Value* total, Value* first,
                Value* second) {
  const DotInstruction* row = target.dot_for(op);
  if (row == nullptr && (op == Op::DotI8I8 || op == Op::DotU8U8) &&
      target.dot_for(Op::DotU8I8) != nullptr)
    return by_mixed_signs(builder, target, op, total, first, second);
  if (row == nullptr || !total->getType()->isVectorTy())
    return plain_dot(builder, op, total, first, second);

  // The instruction has one width: a longer vector is cut, and a shorter one padded.
  const unsigned width = width_of(total);
  const unsigned lanes = row->vector_bytes / 4;
  const unsigned used = std::min(width, lanes);
  std::vector<Value*> parts;
  for (unsigned start = 0; start < width; start += lanes) {
    const auto part = [&](Value* whole) {
      return width == lanes ? whole
                            : builder.CreateShuffleVector(
                                  whole, llvm::createSequentialMask(start, used, lanes - used));
    };
    parts.push_back(call_row(builder, target, *row, part(total), part(first), part(second)));
  }
  if (width > lanes) return llvm::concatenateVectors(builder, parts);
  return width == lanes
             ? parts[0]
             : builder.CreateShuffleVector(parts[0], llvm::createSequentialMask(0, width, 0));
}

Value* emit_pack(Builder& builder, llvm::ArrayRef<Value*> elements, llvm::Type* word) {
  const unsigned bits = elements.front()->getType()->getScalarSizeInBits();
  Value* result = builder.CreateZExt(elements.front(), word);
  for (size_t i = 1; i < elements.size(); ++i)
    result = builder.CreateOr(result,
                              builder.CreateShl(builder.CreateZExt(elements[i], word), i * bits));
  return result;
}

Value* emit_widen_bytes(Builder& builder, Value* pairs) {
  Value* bytes = elements_of(builder, pairs, DType::I8);
  return builder.CreateBitCast(builder.CreateSExt(bytes, bytes->getType()->getWithNewBitWidth(16)),
                               pairs->getType()->getWithNewBitWidth(32));
}

}  // namespace tilewright
