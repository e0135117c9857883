#include "codegen/llvm/values.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <map>
#include <numeric>

#include <llvm/IR/MDBuilder.h>
#include "codegen/llvm/byte_tables.h"
#include "codegen/llvm/conversions.h"
#include "codegen/llvm/interleave.h"
#include "codegen/llvm/words.h"
#include "ir/error.h"
#include "ir/prove.h"
#include "ir/value_range.h"
#include "runtime/kernel.h"

namespace tilewright {
namespace {

using llvm::BasicBlock;
using llvm::Value;

bool is_vector(const Value* value) { return value->getType()->isVectorTy(); }

Value* to_register(Builder& builder, DType type, Value* stored) {
  return type == DType::Bool ? builder.CreateIsNotNull(stored) : stored;
}

Value* to_memory(Builder& builder, DType type, Value* value) {
  if (type != DType::Bool) return value;
  return builder.CreateZExt(value, value->getType()->getWithNewBitWidth(8));
}

/// How many of the first `writes` fill a stretch of memory between them, lane by lane, or 0.
size_t interleaved_writes(std::span<const Write> writes, const Var& lane) {
  const Index& first = writes.front().indices.front();
  const int64_t count = first.coefficient(lane);
  if (count < 2 || count > std::ssize(writes) || uses(first - (Index(lane) * count), lane))
    return 0;
  for (int64_t i = 1; i < count; ++i) {
    if (writes[i].buffer != writes[0].buffer || writes[i].indices.front() != first + i) return 0;
  }
  return count;
}

/// `value` as signed integers of another width.
Value* resized(Builder& builder, Value* value, llvm::Type* type) {
  return builder.CreateSExtOrTrunc(value, value->getType()->getWithNewType(type));
}

BasicBlock* new_block(Builder& builder, const char* name) {
  return BasicBlock::Create(builder.getContext(), name, builder.GetInsertBlock()->getParent());
}

}  // namespace

void ValueEmitter::in_scope(const Code& code) {
  const size_t values = value_log_.size();
  const size_t sums = sum_log_.size();
  const size_t facts = facts_.size();
  code();
  for (; value_log_.size() > values; value_log_.pop_back()) values_.erase(value_log_.back());
  for (; sum_log_.size() > sums; sum_log_.pop_back()) sums_.erase(sum_log_.back());
  facts_.resize(facts);
}

void ValueEmitter::in_loop(const Var& var, Value* counter, llvm::Instruction* entry,
                           const Code& code) {
  values_.clear();  // An earlier iteration may have changed memory.
  bind(var, counter);
  loops_.push_back({entry, bindings_});
  in_scope(code);
  loops_.pop_back();
}

void ValueEmitter::in_lanes(const Var& var, const Code& code) {
  ensure(!lane_, "vectorized loops do not nest");
  const auto extent = static_cast<uint64_t>(var.extent().value());
  lane_ = var;
  width_ = std::bit_ceil(extent);
  std::vector<uint64_t> numbers(width_);
  std::iota(numbers.begin(), numbers.end(), 0);
  Value* lanes = llvm::ConstantDataVector::get(builder_.getContext(), numbers);
  bind(var, lanes);
  mask_ = builder_.CreateICmpULT(lanes, llvm::ConstantInt::get(lanes->getType(), extent));
  in_scope(code);
  lane_.reset();
  width_ = 1;
  mask_ = nullptr;
}

void ValueEmitter::branch(const Expr& condition, const Code& then, const Code& otherwise) {
  Value* holds = emit(condition);
  const auto knowing = [&](bool outcome, const Code& code) {
    return [&, outcome] {
      // Under a mask, the lanes that are switched off may contradict the condition.
      if (!is_vector(holds)) append(facts_, implied_facts(condition, outcome));
      code();
    };
  };
  branch(holds, knowing(true, then), knowing(false, otherwise));
}

void ValueEmitter::branch(Value* holds, const Code& then, const Code& otherwise) {
  if (is_vector(holds)) {
    Value* const outer_mask = mask_;
    const auto under = [&](Value* lanes, const Code& code) {
      mask_ = builder_.CreateLogicalAnd(outer_mask, lanes);
      if (!is_empty(mask_)) in_scope(code);
    };
    under(holds, then);
    under(builder_.CreateNot(holds), otherwise);
    mask_ = outer_mask;
    return;
  }
  BasicBlock* const first = new_block(builder_, "then");
  BasicBlock* const second = new_block(builder_, "else");
  BasicBlock* const after = new_block(builder_, "after");
  builder_.CreateCondBr(holds, first, second);
  const auto fill = [&](BasicBlock* block, const Code& code) {
    builder_.SetInsertPoint(block);
    in_scope(code);
    builder_.CreateBr(after);
  };
  fill(first, then);
  fill(second, otherwise);
  builder_.SetInsertPoint(after);
}

bool ValueEmitter::varies(const Index& index) const { return lane_ && uses(index, *lane_); }

/// A GPU has registers of 32 bits, and a vector has room for twice as many such lanes.
llvm::Type* ValueEmitter::narrow_type(const Index& index) const {
  if (!kernel_.target.is_gpu() && !varies(index)) return nullptr;
  const Interval range = index.bounds();
  return range.low > INT32_MIN && range.high < INT32_MAX ? builder_.getInt32Ty() : nullptr;
}

Value* ValueEmitter::emit(const Index& index) {
  if (index.is_constant()) return builder_.getInt64(index.value());
  // Data may be large enough to wrap; sizes and loop variables are not.
  // So may the parts of a narrow sum, which comes out right all the same.
  llvm::Type* const narrow = index.offset() == 0 ? narrow_type(index) : nullptr;
  const bool cannot_wrap = !index.has_loads() && narrow == nullptr;
  const auto add = [&](Value* a, Value* b) {
    std::array pair{a, b};
    match_widths(builder_, pair);
    return builder_.CreateAdd(pair[0], pair[1], "", false, cannot_wrap);
  };
  if (index.offset() != 0) {
    return add(emit(index.with_offset(0)), builder_.getInt64(index.offset()));
  }
  if (const auto found = sums_.find(index); found != sums_.end()) return found->second;

  // Outer loops come first, so that the start of the sum can be hoisted out of inner ones.
  std::multimap<int, Term> terms;
  for (const Term& term : index.terms()) terms.emplace(age_of(term.atom), term);
  Value* sum = nullptr;
  for (const auto& [age, term] : terms) {
    Value* part = emit(term.atom);
    if (narrow != nullptr) part = resized(builder_, part, narrow);
    if (term.coefficient != 1) {
      Value* scale = llvm::ConstantInt::get(part->getType(), term.coefficient, true, true);
      part = builder_.CreateMul(part, scale, "", false, cannot_wrap);
    }
    sum = sum == nullptr ? part : add(sum, part);
  }
  if (narrow != nullptr) sum = resized(builder_, sum, builder_.getInt64Ty());
  if (!index.has_loads() && !is_vector(sum)) {
    sums_.emplace(index, sum);
    sum_log_.push_back(index);
  }
  return sum;
}

Value* ValueEmitter::emit(const Atom& atom) {
  return match(
      atom->kind, [&](const atoms::Variable&) { return vars_.at(*Var::from(atom)).value; },
      [&](const atoms::Loaded& loaded) {
        const std::optional<RangeCheck> check = as_range_check(atom);
        return check ? emit_range_check(Expr(loaded.value), *check) : emit(Expr(loaded.value));
      },
      [&](const atoms::Binary& binary) {
        const bool may_trap = binary.function < atoms::Function::Min && !binary.b.is_constant();
        return may_trap && !atom->has_loads ? emit_hoisted(atom) : emit(binary);
      },
      [&](const atoms::Product& product) {
        std::vector<Value*> factors =
            map_each(product.factors, [&](const Atom& factor) { return emit(factor); });
        match_widths(builder_, factors);
        return std::accumulate(factors.begin() + 1, factors.end(), factors.front(),
                               [&](Value* a, Value* b) { return builder_.CreateMul(a, b); });
      });
}

int ValueEmitter::age_of(const Atom& atom) const {
  int age = 0;
  for (const Var& var : vars_in(Index(atom))) age = std::max(age, vars_.at(var).age);
  return age;
}

/// LLVM moves no division out of a condition, since it cannot tell that the divisor is never zero.
/// So this puts it before the loops that do not change it.
Value* ValueEmitter::emit_hoisted(const Atom& division) {
  const auto& binary = std::get<atoms::Binary>(division->kind);
  const auto loop = std::ranges::upper_bound(loops_, age_of(division), {}, &OpenLoop::age);
  if (loop == loops_.end()) return emit(binary);
  const llvm::IRBuilderBase::InsertPointGuard inside(builder_);
  builder_.SetInsertPoint(loop->entry);
  auto known_inside = std::exchange(sums_, {});
  Value* value = emit(binary);
  sums_ = std::move(known_inside);
  return value;
}

Value* ValueEmitter::emit(const atoms::Binary& binary) {
  std::array pair{emit(binary.a), emit(binary.b)};
  match_widths(builder_, pair);
  llvm::Type* const narrow = narrow_type(binary.a);
  if (narrow == nullptr || !range_of_type(DType::I32).holds(binary.b.bounds()))
    return apply(binary, pair[0], pair[1]);
  Value* result =
      apply(binary, resized(builder_, pair[0], narrow), resized(builder_, pair[1], narrow));
  return resized(builder_, result, builder_.getInt64Ty());
}

Value* ValueEmitter::apply(const atoms::Binary& binary, Value* a, Value* b) {
  using atoms::Function;
  if (binary.function == Function::Broadcast) {
    Value* least = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, a, b);
    Value* most = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, a, b);
    Value* zero = llvm::Constant::getNullValue(a->getType());
    return builder_.CreateSelect(builder_.CreateICmpSGT(least, zero), most, least);
  }
  if (binary.function >= Function::Min) {
    const bool wants_least = binary.function == Function::Min;
    return builder_.CreateSelect(builder_.CreateICmpSLT(a, b), wants_least ? a : b,
                                 wants_least ? b : a);
  }
  const bool is_quotient = binary.function == Function::Quotient;
  const auto divisor = static_cast<uint64_t>(binary.b.is_constant() ? binary.b.value() : 0);
  if (std::has_single_bit(divisor)) {
    return is_quotient ? builder_.CreateAShr(a, std::countr_zero(divisor))
                       : builder_.CreateAnd(a, divisor - 1);
  }
  const bool is_signed = binary.a.bounds().low < 0 || binary.b.bounds().low < 0;
  return emit_division(builder_, is_quotient ? Op::Div : Op::Mod, is_signed, a, b);
}

Value* ValueEmitter::emit(const Expr& expr) {
  if (const auto found = values_.find(expr); found != values_.end()) return found->second;
  Value* value = compute(expr);
  values_.emplace(expr, value);
  value_log_.push_back(expr);
  return value;
}

Value* ValueEmitter::compute(const Expr& expr) {
  return match(
      expr.node()->kind,
      [&](const Literal& literal) -> Value* {
        return emit_literal(builder_.getContext(), literal.value.cast(expr.type()));
      },
      [&](const IndexValue& value) { return emit(value.index); },
      [&](const NonNegative& test) -> Value* {
        if (Value* holds = emit_test_of_lanes(test.index)) return holds;
        llvm::Type* const narrow = narrow_type(test.index);
        Value* index = emit(test.index);
        return builder_.CreateIsNotNeg(narrow != nullptr ? resized(builder_, index, narrow)
                                                         : index);
      },
      [&](const Load& read) { return to_register(builder_, expr.type(), emit_read(read)); },
      [&](const Require& check) {
        Value* holds = emit(check.condition);
        return emit_check(holds, emit(check.value), check.message);
      },
      [&](const Operation& operation) { return emit_operation(expr, operation); });
}

/// Compares small constants with one number, where the lanes would take 64 bits each. Returns null
/// for any other test.
Value* ValueEmitter::emit_test_of_lanes(const Index& index) {
  constexpr int64_t kReach = 1 << 14;
  const Index spread = varying_part(index);
  if (spread == 0 || vars_in(spread).size() > 1 || spread.has_loads() ||
      !Interval{-kReach, kReach}.holds(spread.bounds()))
    return nullptr;
  Value* rest = emit(index - spread);
  rest = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, rest, builder_.getInt64(kReach));
  rest =
      builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, rest, builder_.getInt64(-kReach - 1));
  const bool has_room = width_ * 4 <= static_cast<unsigned>(kernel_.target.core.vector_bytes);
  llvm::Type* narrow = has_room ? builder_.getInt32Ty() : builder_.getInt16Ty();
  Value* least = emit(-spread);
  return builder_.CreateICmpSGE(broadcast(builder_, builder_.CreateTrunc(rest, narrow), width_),
                                resized(builder_, least, narrow));
}

/// A few instructions stand for several operations.
Value* ValueEmitter::emit_operation(const Expr& expr, const Operation& operation) {
  const auto& [op, operands] = operation;
  if (op == Op::Select) return emit_select(operands);
  if (const auto* term = operands.back().as<Operation>();
      op == Op::Add && term != nullptr && is_dot(term->op)) {
    std::array parts{emit(operands[0]), emit(term->operands[0]), emit(term->operands[1])};
    match_widths(builder_, parts);
    return emit_dot(builder_, kernel_.target, term->op, parts[0], parts[1], parts[2]);
  }
  if (const std::optional<NibbleToFloat> nibble = as_nibble_to_float(expr)) {
    Value* bits = emit(nibble->bits);
    if (bits->getType()->getPrimitiveSizeInBits() == 512 && kernel_.target.has("avx512f"))
      return emit_nibble_to_float(builder_, bits, nibble->offset);
  }
  return tilewright::emit_operation(
      builder_, kernel_.target, expr,
      map_each(operands, [&](const Expr& operand) { return emit(operand); }));
}

Value* ValueEmitter::emit_select(const std::vector<Expr>& operands) {
  Value* holds = emit(operands[0]);
  const auto uses_lane = [&](const Expr& side) { return contains(vars_in(side), *lane_); };
  const bool is_wide = lane_ && std::ranges::any_of(operands, uses_lane);
  std::array<Value*, 2> sides{};
  std::array<BasicBlock*, 2> ends{};
  const auto side = [&](size_t i) {
    return [&, i] {
      sides[i] = emit(operands[i + 1]);
      if (is_wide) sides[i] = broadcast(builder_, sides[i], width_);
      ends[i] = builder_.GetInsertBlock();
    };
  };
  branch(operands[0], side(0), side(1));
  if (sides[0] == nullptr || sides[1] == nullptr) return sides[sides[0] == nullptr ? 1 : 0];
  if (is_vector(holds)) return builder_.CreateSelect(holds, sides[0], sides[1]);
  llvm::PHINode* result = builder_.CreatePHI(sides[0]->getType(), 2);
  for (size_t i = 0; i < 2; ++i) result->addIncoming(sides[i], ends[i]);
  return result;
}

/// One unsigned comparison tests both ends, in 32 bits if the value has no more.
Value* ValueEmitter::emit_range_check(const Expr& checked, const RangeCheck& check) {
  if (const auto found = values_.find(checked); found != values_.end()) return found->second;
  Value* value = emit(check.value);
  Value* extent = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, emit(check.extent),
                                                 builder_.getInt64(0));
  llvm::Type* const wide = value->getType();
  if (is_vector(value) && range_of_type(DType::I32).holds(ValueRanges()(check.value))) {
    extent = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, extent,
                                            builder_.getInt64(int64_t{1} << 31));
    extent = builder_.CreateTrunc(extent, builder_.getInt32Ty());
    value = builder_.CreateTrunc(value, wide->getWithNewBitWidth(32));
  }
  Value* holds = builder_.CreateICmpULT(
      value, is_vector(value) ? broadcast(builder_, extent, width_) : extent);
  value = builder_.CreateSExt(emit_check(holds, value, check.check->message), wide);
  values_.emplace(checked, value);
  value_log_.push_back(checked);
  return value;
}

Value* ValueEmitter::emit_check(Value* holds, Value* value, const std::string& message) {
  if (is_vector(holds)) value = broadcast(builder_, value, width_);
  Value* fails = builder_.CreateNot(holds);
  if (lane_ && (is_vector(fails) || !llvm::isa<llvm::Constant>(mask_))) {
    fails = builder_.CreateOrReduce(
        builder_.CreateLogicalAnd(mask_, broadcast(builder_, fails, width_)));
  }
  add_once(kernel_.checks, message);
  const auto number = std::ranges::find(kernel_.checks, message) - kernel_.checks.begin() + 1;

  BasicBlock* const failure = new_block(builder_, "failure");
  BasicBlock* const after = new_block(builder_, "checked");
  BasicBlock* const usual = builder_.GetInsertBlock();
  builder_.CreateCondBr(fails, failure, after,
                        llvm::MDBuilder(builder_.getContext()).createUnlikelyBranchWeights());
  builder_.SetInsertPoint(failure);
  Value* field =
      builder_.CreateConstGEP1_64(builder_.getInt8Ty(), team_, offsetof(tw_team, failed_check));
  builder_.CreateAlignedStore(builder_.getInt64(number), field, llvm::Align(8))
      ->setAtomic(llvm::AtomicOrdering::Monotonic);
  Value* harmless =
      builder_.CreateSelect(holds, value, llvm::Constant::getNullValue(value->getType()));
  builder_.CreateBr(after);
  builder_.SetInsertPoint(after);
  llvm::PHINode* result = builder_.CreatePHI(value->getType(), 2);
  result->addIncoming(value, usual);
  result->addIncoming(harmless, failure);
  return result;
}

Value* ValueEmitter::address(const Buffer& buffer, const Index& index) {
  llvm::Type* element = memory_type(builder_.getContext(), buffer.type());
  Value* start = pointer(buffer);
  if (!index.is_constant()) start = builder_.CreateGEP(element, start, emit(index.with_offset(0)));
  return index.offset() == 0 ? start : builder_.CreateConstGEP1_64(element, start, index.offset());
}

bool ValueEmitter::is_inside(const Buffer& buffer, const Index& first, const Index& last) const {
  return !first.has_loads() && prove_non_negative(first, facts_) &&
         prove_non_negative(buffer.shape().front() - 1 - last, facts_);
}

Index ValueEmitter::varying_part(const Index& index) const {
  std::vector<Term> moving;
  std::ranges::copy_if(index.terms(), std::back_inserter(moving),
                       [&](const Term& term) { return varies(Index(term.atom)); });
  return Index::sum(std::move(moving));
}

VectorAccess ValueEmitter::vector_access(const Buffer& buffer, const Index& index) {
  const Index spread = varying_part(index);
  const Index start = index - spread;

  VectorAccess access{memory_type(builder_.getContext(), buffer.type()), address(buffer, start)};
  Value* offsets = broadcast(builder_, emit(spread), width_);
  if (const auto* known = llvm::dyn_cast<llvm::Constant>(offsets)) {
    for (unsigned lane = 0; lane < width_; ++lane) {
      const auto* offset = llvm::cast<llvm::ConstantInt>(known->getAggregateElement(lane));
      access.offsets.push_back(offset->getSExtValue());
    }
  } else {
    access.varying_offsets = offsets;
  }
  access.mask = mask_;
  access.has_masks = kernel_.target.has(byte_size(buffer.type()) < 4 ? "avx512bw" : "avx");
  access.masks_are_vectors = access.has_masks && !kernel_.target.has("avx512f");
  access.is_inside = [this, buffer, start](int64_t first, int64_t last) {
    return is_inside(buffer, start + first, start + last);
  };
  access.is_private = llvm::isa<llvm::AllocaInst>(pointer(buffer));
  if (access.is_private && start.is_constant()) access.position = start.value();
  return access;
}

Value* ValueEmitter::emit_read(const Load& read) {
  const Index& index = read.indices.front();
  if (const std::optional<Expr> byte = varies(index) ? byte_that_picks(read) : std::nullopt) {
    return emit_lookup(builder_, kernel_.target, pointer(read.buffer), emit(*byte));
  }
  if (varies(index)) return emit_load(builder_, vector_access(read.buffer, index));
  Value* source = address(read.buffer, index);
  const bool is_guarded =
      lane_ && !llvm::isa<llvm::Constant>(mask_) && !is_inside(read.buffer, index, index);
  if (is_guarded) {
    // If no lane counts, the index may be anything. The team is memory that is always there.
    source = builder_.CreateSelect(builder_.CreateOrReduce(mask_), source, team_);
  }
  llvm::LoadInst* value =
      builder_.CreateLoad(memory_type(builder_.getContext(), read.buffer.type()), source);
  // An index from an input is then loaded and checked once for a row, not after each store. Floats
  // are left alone: kept in registers, they would crowd out a tile.
  if (is_integer(read.buffer.type()) && !is_guarded &&
      contains(kernel_.function.inputs, read.buffer)) {
    value->setMetadata(llvm::LLVMContext::MD_invariant_load,
                       llvm::MDNode::get(builder_.getContext(), {}));
  }
  return value;
}

void ValueEmitter::emit(const Store& store) {
  const std::vector<Value*> values = emit_interleaved(builder_, store.writes.size(), [&](size_t i) {
    const Write& write = store.writes[i];
    return to_memory(builder_, write.buffer.type(), emit(write.value));
  });
  for (size_t i = 0; i < values.size(); ++i) {
    const Write& write = store.writes[i];
    if (const size_t count =
            lane_ ? interleaved_writes(std::span(store.writes).subspan(i), *lane_) : 0) {
      const std::vector<Value*> parts =
          map_each(std::span(values).subspan(i, count),
                   [&](Value* each) { return broadcast(builder_, each, width_); });
      emit_interleaved_store(builder_, vector_access(write.buffer, write.indices.front()), parts);
      i += count - 1;
      continue;
    }
    if (!lane_) {
      builder_.CreateStore(values[i], address(write.buffer, write.indices.front()));
      continue;
    }
    VectorAccess access = vector_access(write.buffer, write.indices.front());
    if (store.has_spare_lanes && lane_->extent() == width_) {
      access.mask = llvm::Constant::getAllOnesValue(mask_->getType());
    }
    emit_store(builder_, access, broadcast(builder_, values[i], width_));
  }
  values_.clear();  // Memory has changed.
}

}  // namespace tilewright
