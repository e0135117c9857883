#include "codegen/llvm/arithmetic.h"

#include <llvm/IR/IntrinsicsX86.h>

#include <cmath>

#include <llvm/IR/PatternMatch.h>
#include <bit>
#include "codegen/llvm/conversions.h"
#include "codegen/llvm/words.h"
#include "ir/error.h"

namespace tilewright {
namespace {

using llvm::Value;
namespace Intrinsic = llvm::Intrinsic;

llvm::Constant* number_like(Value* like, int64_t number) {
  return llvm::ConstantInt::get(like->getType(), number, true);
}

bool is_number(const Expr& expr) {
  const auto* literal = expr.as<Literal>();
  return literal != nullptr && !std::isnan(literal->value.real());
}

/// `a` where that is NaN, else `other`.
Value* pass_on_nan(Builder& builder, const Target& target, Value* a, Value* other) {
  llvm::Type* type = a->getType();
  const bool is_avx512 = target.core.vector_bytes == 64 && type->getPrimitiveSizeInBits() == 512;
  if (!is_avx512) return builder.CreateSelect(builder.CreateFCmpORD(a, a), other, a);
  // One instruction, which runs beside the minimum. The table takes `a` for both kinds of NaN.
  const unsigned bits = type->getScalarSizeInBits();
  return builder.CreateIntrinsic(
      bits == 32 ? Intrinsic::x86_avx512_mask_fixupimm_ps_512
                 : Intrinsic::x86_avx512_mask_fixupimm_pd_512,
      {},
      {other, a, llvm::ConstantInt::get(type->getWithNewType(builder.getIntNTy(bits)), 0x11),
       builder.getInt32(0), llvm::Constant::getAllOnesValue(builder.getIntNTy(512 / bits)),
       builder.getInt32(4)});
}

/// "a if it wins, else b" is one instruction on x86, and passes on a NaN in b. Passing on a NaN in
/// a takes more, which a literal saves.
Value* emit_float_extremum(Builder& builder, const Target& target, const Operation& operation,
                           Value* a, Value* b) {
  const bool is_a_number = is_number(operation.operands[0]) || is_number(operation.operands[1]);
  if (is_number(operation.operands[1])) std::swap(a, b);
  Value* wins = operation.op == Op::Min ? builder.CreateFCmpOLT(a, b) : builder.CreateFCmpOGT(a, b);
  Value* result = builder.CreateSelect(wins, a, b);
  return is_a_number ? result : pass_on_nan(builder, target, a, result);
}

Value* emit_float(Builder& builder, const Target& target, const Operation& operation,
                  llvm::ArrayRef<Value*> operands) {
  Value* a = operands.front();
  Value* b = operands.back();
  const auto call = [&](Intrinsic::ID id) {
    return builder.CreateIntrinsic(id, {a->getType()}, operands);
  };
  switch (operation.op) {
    case Op::Add: return builder.CreateFAdd(a, b);
    case Op::Sub: return builder.CreateFSub(a, b);
    case Op::Mul: return builder.CreateFMul(a, b);
    case Op::Div: return builder.CreateFDiv(a, b);
    case Op::Min:
    case Op::Max: return emit_float_extremum(builder, target, operation, a, b);
    case Op::Neg: return builder.CreateFNeg(a);
    case Op::Abs: return call(Intrinsic::fabs);
    case Op::Fma: return call(Intrinsic::fma);
    case Op::Equal: return builder.CreateFCmpOEQ(a, b);
    case Op::NotEqual: return builder.CreateFCmpUNE(a, b);
    case Op::Less: return builder.CreateFCmpOLT(a, b);
    case Op::LessEqual: return builder.CreateFCmpOLE(a, b);
    case Op::Sqrt: return call(Intrinsic::sqrt);
    case Op::Floor: return call(Intrinsic::floor);
    case Op::Ceil: return call(Intrinsic::ceil);
    case Op::Round: return call(Intrinsic::roundeven);
    case Op::Trunc: return call(Intrinsic::trunc);
    default: internal_error("a float operation that the loop passes should have expanded");
  }
}

Value* emit_shift(Builder& builder, Op op, bool is_signed, Value* a, Value* b) {
  const int64_t bits = a->getType()->getScalarSizeInBits();
  Value* amount = builder.CreateBinaryIntrinsic(Intrinsic::umin, b, number_like(b, bits - 1));
  if (op == Op::ShiftRight && is_signed) return builder.CreateAShr(a, amount);
  Value* shifted =
      op == Op::ShiftLeft ? builder.CreateShl(a, amount) : builder.CreateLShr(a, amount);
  return builder.CreateSelect(builder.CreateICmpULT(b, number_like(b, bits)), shifted,
                              number_like(a, 0));
}

std::optional<uint64_t> positive_constant(Value* value, bool is_signed) {
  const llvm::APInt* number = nullptr;
  if (!llvm::PatternMatch::match(value, llvm::PatternMatch::m_APInt(number))) return std::nullopt;
  const bool is_positive = is_signed ? number->isStrictlyPositive() : !number->isZero();
  return is_positive ? std::optional(number->getZExtValue()) : std::nullopt;
}

/// Flipping the bits of a negative dividend, and then of its quotient, rounds toward minus
/// infinity.
Value* divide_by_constant(Builder& builder, Op op, bool is_signed, Value* a, uint64_t divisor) {
  if (std::has_single_bit(divisor)) {
    if (op == Op::Mod) return builder.CreateAnd(a, divisor - 1);
    return is_signed ? builder.CreateAShr(a, std::countr_zero(divisor))
                     : builder.CreateLShr(a, std::countr_zero(divisor));
  }
  Value* b = llvm::ConstantInt::get(a->getType(), divisor);
  if (!is_signed) return op == Op::Mod ? builder.CreateURem(a, b) : builder.CreateUDiv(a, b);
  Value* sign = builder.CreateAShr(a, a->getType()->getScalarSizeInBits() - 1);
  Value* quotient = builder.CreateXor(builder.CreateUDiv(builder.CreateXor(a, sign), b), sign);
  return op == Op::Mod ? builder.CreateSub(a, builder.CreateMul(quotient, b)) : quotient;
}

Value* emit_integer(Builder& builder, Op op, bool is_signed, Value* a, Value* b) {
  const auto call = [&](Intrinsic::ID if_signed, Intrinsic::ID if_unsigned) {
    return builder.CreateBinaryIntrinsic(is_signed ? if_signed : if_unsigned, a, b);
  };
  switch (op) {
    case Op::Add: return builder.CreateAdd(a, b);
    case Op::Sub: return builder.CreateSub(a, b);
    case Op::Mul: return builder.CreateMul(a, b);
    case Op::Div:
    case Op::Mod: return emit_division(builder, op, is_signed, a, b);
    case Op::Min: return call(Intrinsic::smin, Intrinsic::umin);
    case Op::Max: return call(Intrinsic::smax, Intrinsic::umax);
    case Op::Neg: return builder.CreateNeg(a);
    case Op::Abs:
      return is_signed ? builder.CreateBinaryIntrinsic(Intrinsic::abs, a, builder.getFalse()) : a;
    case Op::Equal: return builder.CreateICmpEQ(a, b);
    case Op::NotEqual: return builder.CreateICmpNE(a, b);
    case Op::Less: return is_signed ? builder.CreateICmpSLT(a, b) : builder.CreateICmpULT(a, b);
    case Op::LessEqual:
      return is_signed ? builder.CreateICmpSLE(a, b) : builder.CreateICmpULE(a, b);
    case Op::And: return builder.CreateAnd(a, b);
    case Op::Or: return builder.CreateOr(a, b);
    case Op::Xor: return builder.CreateXor(a, b);
    case Op::Not: return builder.CreateNot(a);
    case Op::Popcount: return builder.CreateUnaryIntrinsic(Intrinsic::ctpop, a);
    case Op::ShiftLeft:
    case Op::ShiftRight: return emit_shift(builder, op, is_signed, a, b);
    default: internal_error("a float operation on integers");
  }
}

}  // namespace

llvm::Type* register_type(llvm::LLVMContext& context, DType type) {
  return type == DType::Bool ? llvm::Type::getInt1Ty(context) : memory_type(context, type);
}

llvm::Type* memory_type(llvm::LLVMContext& context, DType type) {
  if (type == DType::F32) return llvm::Type::getFloatTy(context);
  if (type == DType::F64) return llvm::Type::getDoubleTy(context);
  return llvm::Type::getIntNTy(context, byte_size(type) * 8);
}

llvm::Constant* emit_literal(llvm::LLVMContext& context, const Scalar& value) {
  llvm::Type* type = register_type(context, value.type());
  const llvm::APInt bits = llvm::APInt(64, value.bits()).trunc(type->getScalarSizeInBits());
  if (type->isIntegerTy()) return llvm::ConstantInt::get(type, bits);
  return llvm::ConstantFP::get(type, llvm::APFloat(type->getFltSemantics(), bits));
}

Value* broadcast(Builder& builder, Value* value, unsigned width) {
  return value->getType()->isVectorTy() ? value : builder.CreateVectorSplat(width, value);
}

void match_widths(Builder& builder, std::span<Value*> values) {
  for (const Value* value : values) {
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
    if (vector == nullptr) continue;
    for (Value*& other : values) other = broadcast(builder, other, vector->getNumElements());
    return;
  }
}

Value* emit_operation(Builder& builder, const Target& target, const Expr& expr,
                      std::vector<Value*> operands) {
  const Operation& operation = *expr.as<Operation>();
  const DType from = operation.operands.back().type();
  match_widths(builder, operands);
  llvm::Type* type =
      operands[0]->getType()->getWithNewType(register_type(builder.getContext(), expr.type()));
  switch (operation.op) {
    case Op::Choose:
    case Op::Select: return builder.CreateSelect(operands[0], operands[1], operands[2]);
    case Op::Cast: return emit_cast(builder, target, from, expr.type(), operands[0]);
    case Op::Pack: return emit_pack(builder, operands, type);
    case Op::WidenBytes: return emit_widen_bytes(builder, operands[0]);
    case Op::Bitcast: return builder.CreateBitCast(operands[0], type);
    default: break;
  }
  if (is_dot(operation.op)) {
    return emit_dot(builder, target, operation.op, llvm::Constant::getNullValue(type), operands[0],
                    operands[1]);
  }
  ensure(!is_half(from), "16-bit floats are widened before translation");
  if (is_float(from)) return emit_float(builder, target, operation, operands);
  return emit_integer(builder, operation.op, is_signed(from), operands.front(), operands.back());
}

Value* emit_division(Builder& builder, Op op, bool is_signed, Value* a, Value* b) {
  if (const std::optional<uint64_t> divisor = positive_constant(b, is_signed))
    return divide_by_constant(builder, op, is_signed, a, *divisor);
  Value* zero = number_like(a, 0);
  Value* one = number_like(a, 1);
  // A lane that is switched off may hold an undefined divisor, which must still be just one value.
  if (!llvm::isa<llvm::Constant>(b)) b = builder.CreateFreeze(b);
  Value* is_zero = builder.CreateICmpEQ(b, zero);
  if (!is_signed) {
    Value* divisor = builder.CreateSelect(is_zero, one, b);
    if (op == Op::Mod) return builder.CreateURem(a, divisor);
    return builder.CreateSelect(is_zero, zero, builder.CreateUDiv(a, divisor));
  }
  // The lowest integer divided by -1 traps too. For both divisors the quotient is a * b.
  Value* traps = builder.CreateOr(is_zero, builder.CreateICmpEQ(b, number_like(b, -1)));
  Value* divisor = builder.CreateSelect(traps, one, b);
  Value* rest = builder.CreateSRem(a, divisor);
  Value* was_rounded_up = builder.CreateAnd(
      builder.CreateICmpNE(rest, zero), builder.CreateICmpSLT(builder.CreateXor(rest, b), zero));
  if (op == Op::Mod) return builder.CreateSelect(was_rounded_up, builder.CreateAdd(rest, b), rest);
  Value* quotient = builder.CreateAdd(builder.CreateSDiv(a, divisor),
                                      builder.CreateSExt(was_rounded_up, a->getType()));
  return builder.CreateSelect(traps, builder.CreateMul(a, b), quotient);
}

}  // namespace tilewright
