#include "codegen/llvm/conversions.h"

#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/MDBuilder.h>

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/PatternMatch.h>
#include <cmath>
#include "ir/error.h"

namespace tilewright {
namespace {

using llvm::BasicBlock;
using llvm::Value;

constexpr int kNibbleValues = 16;

/// x86's conversion to bf16 gives zero for a denormal, so a vector with one takes a detour.
Value* with_denormals(Builder& builder, Value* x, Value* converted) {
  Value* is_denormal = builder.createIsFPClass(x, llvm::fcSubnormal);
  Value* has_any = x->getType()->isVectorTy() ? builder.CreateOrReduce(is_denormal) : is_denormal;
  BasicBlock* const usual = builder.GetInsertBlock();
  BasicBlock* const rare = BasicBlock::Create(builder.getContext(), "denormal", usual->getParent());
  BasicBlock* const after =
      BasicBlock::Create(builder.getContext(), "converted", usual->getParent());
  builder.CreateCondBr(has_any, rare, after,
                       llvm::MDBuilder(builder.getContext()).createUnlikelyBranchWeights());

  builder.SetInsertPoint(rare);
  Value* bits = builder.CreateBitCast(x, x->getType()->getWithNewType(builder.getInt32Ty()));
  Value* is_odd = builder.CreateAnd(builder.CreateLShr(bits, 16), 1);
  Value* almost_half = llvm::ConstantInt::get(bits->getType(), 0x7fff);
  Value* rounded =
      builder.CreateLShr(builder.CreateAdd(builder.CreateAdd(bits, almost_half), is_odd), 16);
  Value* mended = builder.CreateSelect(
      is_denormal, builder.CreateTrunc(rounded, converted->getType()), converted);
  builder.CreateBr(after);

  builder.SetInsertPoint(after);
  llvm::PHINode* result = builder.CreatePHI(converted->getType(), 2);
  result->addIncoming(converted, usual);
  result->addIncoming(mended, rare);
  return result;
}

Value* cast_half(Builder& builder, const Target& target, DType from, DType to, Value* value,
                 llvm::Type* type) {
  ensure(from == DType::F32 || to == DType::F32, "16-bit floats are widened before translation");
  const bool is_f16 = from == DType::F16 || to == DType::F16;
  llvm::Type* half = type->getWithNewType(is_f16 ? builder.getHalfTy() : builder.getBFloatTy());
  if (is_half(from)) return builder.CreateFPExt(builder.CreateBitCast(value, half), type);
  Value* converted = builder.CreateBitCast(builder.CreateFPTrunc(value, half), type);
  return !is_f16 && target.has("sse2") ? with_denormals(builder, value, converted) : converted;
}

/// Four vectors of i32 that are clamped to the range of u8 as one of bytes, or null. LLVM would
/// narrow each alone with AVX-512, which takes three times the instructions.
Value* pack_clamped_bytes(Builder& builder, const Target& target, Value* value) {
  namespace pattern = llvm::PatternMatch;
  constexpr int kLanes = 64;
  Value* wide = nullptr;
  const auto is_byte = pattern::m_SpecificInt(UINT8_MAX);
  const bool is_clamped =
      pattern::match(value,
                     pattern::m_c_SMin(pattern::m_c_SMax(pattern::m_Value(wide), pattern::m_Zero()),
                                       is_byte)) ||
      pattern::match(value, pattern::m_c_SMax(pattern::m_c_SMin(pattern::m_Value(wide), is_byte),
                                              pattern::m_Zero()));
  if (!is_clamped || !target.has("avx512bw") ||
      value->getType() != llvm::FixedVectorType::get(builder.getInt32Ty(), kLanes))
    return nullptr;
  const auto quarter = [&](int i) {
    return builder.CreateShuffleVector(wide,
                                       llvm::createSequentialMask(i * kLanes / 4, kLanes / 4, 0));
  };
  const auto half = [&](int i) {
    return builder.CreateIntrinsic(llvm::Intrinsic::x86_avx512_packssdw_512, {},
                                   {quarter(2 * i), quarter((2 * i) + 1)});
  };
  Value* packed =
      builder.CreateIntrinsic(llvm::Intrinsic::x86_avx512_packuswb_512, {}, {half(0), half(1)});
  // Each 16 bytes now hold four elements of each quarter.
  std::vector<int> order(kLanes);
  for (int i = 0; i < kLanes; ++i) order[i] = (i % 16 / 4 * 16) + (i / 16 * 4) + (i % 4);
  return builder.CreateShuffleVector(packed, order);
}

/// LLVM saturates a vector lane by lane. Both ends of a short type are floats, so they can clamp.
Value* to_short_integer(Builder& builder, DType to, Value* x, llvm::Type* type) {
  const auto real = [&](const Scalar& end) {
    return llvm::ConstantFP::get(x->getType(), end.real());
  };
  if (is_signed(to)) x = builder.CreateSelect(builder.CreateFCmpORD(x, x), x, real(Scalar()));
  x = builder.CreateSelect(builder.CreateFCmpOGT(x, real(Scalar::lowest(to))), x,
                           real(Scalar::lowest(to)));
  x = builder.CreateSelect(builder.CreateFCmpOLT(x, real(Scalar::highest(to))), x,
                           real(Scalar::highest(to)));
  return builder.CreateTrunc(builder.CreateFPToSI(x, type->getWithNewBitWidth(32)), type);
}

/// The upper end of a longer type is no float, so it is put in afterwards.
Value* to_long_integer(Builder& builder, DType to, Value* x, llvm::Type* type) {
  llvm::Constant* lowest = llvm::ConstantFP::get(x->getType(), Scalar::lowest(to).real());
  llvm::Constant* beyond = llvm::ConstantFP::get(
      x->getType(), std::ldexp(1, (8 * byte_size(to)) - (is_signed(to) ? 1 : 0)));
  if (is_signed(to))
    x = builder.CreateSelect(builder.CreateFCmpORD(x, x), x,
                             llvm::Constant::getNullValue(x->getType()));
  x = builder.CreateSelect(builder.CreateFCmpOGT(x, lowest), x, lowest);
  Value* whole = is_signed(to) ? builder.CreateFPToSI(x, type) : builder.CreateFPToUI(x, type);
  return builder.CreateSelect(builder.CreateFCmpOLT(x, beyond), whole,
                              llvm::ConstantInt::get(type, Scalar::highest(to).bits()));
}

}  // namespace

Value* emit_cast(Builder& builder, const Target& target, DType from, DType to, Value* value) {
  llvm::Type* type = value->getType()->getWithNewType(register_type(builder.getContext(), to));
  if (is_half(from) || is_half(to)) return cast_half(builder, target, from, to, value, type);
  if (to == DType::Bool) {
    Value* zero = llvm::Constant::getNullValue(value->getType());
    return is_float(from) ? builder.CreateFCmpUNE(value, zero) : builder.CreateICmpNE(value, zero);
  }
  if (is_float(from) && is_float(to)) return builder.CreateFPCast(value, type);
  if (is_float(from)) {
    if (byte_size(to) <= 2 && type->isVectorTy()) return to_short_integer(builder, to, value, type);
    if (type->isVectorTy()) return to_long_integer(builder, to, value, type);
    return builder.CreateIntrinsic(
        is_signed(to) ? llvm::Intrinsic::fptosi_sat : llvm::Intrinsic::fptoui_sat,
        {type, value->getType()}, {value});
  }
  if (Value* packed = to == DType::U8 ? pack_clamped_bytes(builder, target, value) : nullptr)
    return packed;
  if (!is_float(to)) return builder.CreateIntCast(value, type, is_signed(from));
  return is_signed(from) ? builder.CreateSIToFP(value, type) : builder.CreateUIToFP(value, type);
}

std::optional<NibbleToFloat> as_nibble_to_float(const Expr& value) {
  double offset = 0;
  const auto without_offset = [&](const Expr& difference) {
    const auto* terms = difference.operands_of(Op::Sub);
    const auto* literal = terms != nullptr ? terms->back().as<Literal>() : nullptr;
    if (literal != nullptr) offset += literal->value.real();
    return literal != nullptr ? terms->front() : difference;
  };
  if (value.type() != DType::F32) return std::nullopt;
  const Expr real = without_offset(value);
  const auto* byte = real.operands_of(Op::Cast);
  const auto* word = byte != nullptr && byte_size(byte->front().type()) == 1
                         ? byte->front().operands_of(Op::Cast)
                         : nullptr;
  if (word == nullptr || word->front().type() != DType::U32) return std::nullopt;
  // A signed nibble is stored with a bias, which comes off before it is a byte.
  const double outer = offset;
  const Expr masked =
      is_signed(byte->front().type()) ? without_offset(word->front()) : word->front();
  const auto* sides = masked.operands_of(Op::And);
  if (sides == nullptr || !sides->back().is(kNibbleValues - 1) || offset - outer > kNibbleValues)
    return std::nullopt;
  return NibbleToFloat{sides->front(), offset};
}

Value* emit_nibble_to_float(Builder& builder, Value* bits, double offset) {
  std::array<float, kNibbleValues> table{};
  for (int i = 0; i < kNibbleValues; ++i) table.at(i) = static_cast<float>(i - offset);
  return builder.CreateIntrinsic(
      llvm::Intrinsic::x86_avx512_permvar_sf_512, {},
      {llvm::ConstantDataVector::get(builder.getContext(), table), bits});
}

}  // namespace tilewright
