#include "codegen/llvm/gpu_operations.h"

#include <llvm/IR/IntrinsicsNVPTX.h>

#include <bit>
#include <utility>
#include "ir/error.h"

namespace tilewright {
namespace {

using llvm::Value;
namespace Intrinsic = llvm::Intrinsic;

class OperationEmitter {
 public:
  OperationEmitter(Builder& builder, ValueEmitter& values, const GpuOp& op)
      : builder_(builder), values_(values), op_(op) {}

  void run() {
    switch (op_.kind) {
      case GpuOp::Kind::Barrier:
        call(Intrinsic::nvvm_barrier_cta_sync_aligned_all, {builder_.getInt32(0)});
        break;
      case GpuOp::Kind::Shuffle: shuffle(); break;
      case GpuOp::Kind::Copy: copy(); break;
      case GpuOp::Kind::StartCopy: start_copy(); break;
      case GpuOp::Kind::CommitCopies: call(Intrinsic::nvvm_cp_async_commit_group, {}); break;
      case GpuOp::Kind::FinishCopies:
        call(Intrinsic::nvvm_cp_async_wait_group, {builder_.getInt32(op_.count)});
        break;
      case GpuOp::Kind::LoadMatrices:
        load_matrices({Intrinsic::nvvm_ldmatrix_sync_aligned_m8n8_x2_b16,
                       Intrinsic::nvvm_ldmatrix_sync_aligned_m8n8_x4_b16});
        break;
      case GpuOp::Kind::LoadTransposed:
        load_matrices({Intrinsic::nvvm_ldmatrix_sync_aligned_m8n8_x2_trans_b16,
                       Intrinsic::nvvm_ldmatrix_sync_aligned_m8n8_x4_trans_b16});
        break;
      case GpuOp::Kind::MatrixProduct: multiply(); break;
    }
    values_.forget_memory();
  }

 private:
  Value* call(Intrinsic::ID id, llvm::ArrayRef<Value*> arguments) {
    return builder_.CreateIntrinsic(id, {}, arguments);
  }
  Value* address(const Load& element) {
    return values_.address(element.buffer, element.indices.front());
  }
  [[nodiscard]] llvm::Type* type_of(const Load& element) const {
    return memory_type(builder_.getContext(), element.buffer.type());
  }
  [[nodiscard]] int64_t bytes() const { return op_.count * byte_size(op_.read[0].buffer.type()); }

  /// 32 bits at a time.
  void shuffle() {
    llvm::Type* type = type_of(op_.read[0]);
    const unsigned bits = type->getPrimitiveSizeInBits();
    Value* own = builder_.CreateBitCast(builder_.CreateLoad(type, address(op_.read[0])),
                                        builder_.getIntNTy(bits));
    Value* other = builder_.getIntN(bits, 0);
    for (unsigned shift = 0; shift < bits; shift += 32) {
      Value* word =
          builder_.CreateZExtOrTrunc(builder_.CreateLShr(own, shift), builder_.getInt32Ty());
      word = call(Intrinsic::nvvm_shfl_sync_bfly_i32,
                  {builder_.getInt32(UINT32_MAX), word, builder_.getInt32(op_.count),
                   builder_.getInt32(31)});
      other = builder_.CreateOr(
          other, builder_.CreateShl(builder_.CreateZExtOrTrunc(word, own->getType()), shift));
    }
    builder_.CreateStore(builder_.CreateBitCast(other, type), address(op_.written[0]));
  }

  void copy() {
    auto* type = llvm::FixedVectorType::get(type_of(op_.read[0]), op_.count);
    const llvm::Align alignment(bytes());
    const auto store = [&](Value* value) {
      builder_.CreateAlignedStore(value, address(op_.written[0]), alignment);
    };
    values_.branch(
        op_.condition,
        [&] { store(builder_.CreateAlignedLoad(type, address(op_.read[0]), alignment)); },
        [&] { store(llvm::Constant::getNullValue(type)); });
  }

  /// Told to read no bytes, the instruction writes zeros. It still gets an address that is valid.
  void start_copy() {
    constexpr std::array kBySize{Intrinsic::nvvm_cp_async_ca_shared_global_4_s,
                                 Intrinsic::nvvm_cp_async_ca_shared_global_8_s,
                                 Intrinsic::nvvm_cp_async_cg_shared_global_16_s};
    Value* is_inside = values_.emit(op_.condition);
    Value* from =
        builder_.CreateSelect(is_inside, address(op_.read[0]), values_.pointer(op_.read[0].buffer));
    call(kBySize.at(std::countr_zero(static_cast<uint64_t>(bytes() / 4))),
         {address(op_.written[0]), from,
          builder_.CreateSelect(is_inside, builder_.getInt32(bytes()), builder_.getInt32(0))});
  }

  Value* word_at(const Load& start, unsigned number) {
    return builder_.CreateConstGEP1_32(builder_.getInt32Ty(), address(start), number);
  }

  /// The intrinsics are those for two matrices and for four.
  void load_matrices(const std::array<Intrinsic::ID, 2>& by_count) {
    Value* from = address(op_.read[0]);
    Value* words = builder_.CreateIntrinsic(by_count.at(op_.count / 4), {from->getType()}, {from});
    for (unsigned i = 0; std::cmp_less(i, op_.count); ++i)
      builder_.CreateStore(builder_.CreateExtractValue(words, i), word_at(op_.written[0], i));
  }

  /// Appends the registers of one operand, in the types that `intrinsic` takes them.
  void take_fragment(size_t side, Intrinsic::ID intrinsic, std::vector<Value*>& arguments) {
    const Instruction& instruction = *op_.instruction;
    // Each register takes one matrix of 8 rows of 16 bytes.
    const auto registers =
        static_cast<unsigned>(instruction.sides[side].extent() * instruction.depth *
                              byte_size(instruction.inputs[side]) / 128);
    const llvm::FunctionType* type = Intrinsic::getType(builder_.getContext(), intrinsic);
    for (unsigned i = 0; i < registers; ++i) {
      Value* word = builder_.CreateLoad(builder_.getInt32Ty(), word_at(op_.read[side], i));
      if (!instruction.llvm_rounding.empty()) {
        word = call(Intrinsic::lookupIntrinsicID(instruction.llvm_rounding),
                    {builder_.CreateBitCast(word, builder_.getFloatTy())});
      }
      arguments.push_back(builder_.CreateBitCast(word, type->getParamType(arguments.size())));
    }
  }

  void multiply() {
    const Intrinsic::ID intrinsic = Intrinsic::lookupIntrinsicID(op_.instruction->llvm_intrinsic);
    ensure(intrinsic != Intrinsic::not_intrinsic, "the instruction table names LLVM's intrinsics");
    std::vector<Value*> arguments;
    for (const size_t side : {0, 1}) take_fragment(side, intrinsic, arguments);
    for (const Load& accumulator : op_.written)
      arguments.push_back(builder_.CreateLoad(type_of(accumulator), address(accumulator)));
    Value* sums = call(intrinsic, arguments);
    for (unsigned i = 0; i < op_.written.size(); ++i) {
      builder_.CreateStore(builder_.CreateExtractValue(sums, i), address(op_.written[i]));
    }
  }

  Builder& builder_;
  ValueEmitter& values_;
  const GpuOp& op_;
};

}  // namespace

void emit_gpu_operation(Builder& builder, ValueEmitter& values, const GpuOp& op) {
  OperationEmitter(builder, values, op).run();
}

}  // namespace tilewright
