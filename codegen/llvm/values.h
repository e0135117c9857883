// Indices and expressions as LLVM values, inside one function.
//
// In a vectorized loop, a value that is the same in all lanes stays a scalar until it meets a
// vector. Only codegen/llvm's own .cpp files include this.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "codegen/llvm/arithmetic.h"
#include "codegen/llvm/vector_memory.h"
#include "ir/checked_index.h"
#include "ir/stmt.h"

namespace tilewright {

/// What a kernel and its tasks share.
struct KernelContext {
  const Function& function;
  const Target& target;
  /// The messages of the run-time checks so far.
  std::vector<std::string> checks;
  bool uses_tiles = false;
};

class ValueEmitter {
 public:
  /// `team` points to the tw_team, or on a GPU to memory that has its `failed_check`.
  ValueEmitter(Builder& builder, KernelContext& kernel, llvm::Value* team)
      : builder_(builder), kernel_(kernel), team_(team) {}

  void bind(const Buffer& buffer, llvm::Value* pointer) { pointers_[buffer] = pointer; }
  void bind(const Var& var, llvm::Value* value) { vars_[var] = {value, ++bindings_}; }
  [[nodiscard]] llvm::Value* pointer(const Buffer& buffer) const { return pointers_.at(buffer); }

  llvm::Value* emit(const Index& index);
  llvm::Value* emit(const Expr& expr);
  void emit(const Store& store);
  llvm::Value* address(const Buffer& buffer, const Index& index);

  /// After a change that was no Store.
  void forget_memory() { values_.clear(); }

  using Code = std::function<void()>;
  /// Runs `code` as the body of a loop whose variable has the value `counter`, and which the branch
  /// `entry` leads into.
  void in_loop(const Var& var, llvm::Value* counter, llvm::Instruction* entry, const Code& code);
  /// Runs `code` with the values of `var` as the lanes of one vector.
  void in_lanes(const Var& var, const Code& code);
  /// Branches on the condition, or runs both sides under masks if it differs between lanes.
  void branch(const Expr& condition, const Code& then, const Code& otherwise);
  void branch(llvm::Value* holds, const Code& then, const Code& otherwise);

 private:
  struct Binding {
    llvm::Value* value;
    int age;
  };

  struct OpenLoop {
    llvm::Instruction* entry;
    int age;
  };

  /// That of its youngest variable.
  [[nodiscard]] int age_of(const Atom& atom) const;
  llvm::Value* emit_hoisted(const Atom& division);
  /// Values that `code` computes are forgotten afterwards: they may not be available any more.
  void in_scope(const Code& code);
  [[nodiscard]] bool varies(const Index& index) const;
  /// A narrower type than i64 in which to work `index` out, or null.
  [[nodiscard]] llvm::Type* narrow_type(const Index& index) const;
  llvm::Value* emit(const Atom& atom);
  llvm::Value* emit(const atoms::Binary& binary);
  llvm::Value* apply(const atoms::Binary& binary, llvm::Value* a, llvm::Value* b);
  llvm::Value* compute(const Expr& expr);
  llvm::Value* emit_operation(const Expr& expr, const Operation& operation);
  llvm::Value* emit_read(const Load& read);
  llvm::Value* emit_select(const std::vector<Expr>& operands);
  llvm::Value* emit_test_of_lanes(const Index& index);
  llvm::Value* emit_range_check(const Expr& checked, const RangeCheck& check);
  /// In the lanes that are switched off, the value may be anything.
  llvm::Value* emit_check(llvm::Value* holds, llvm::Value* value, const std::string& message);
  [[nodiscard]] Index varying_part(const Index& index) const;
  VectorAccess vector_access(const Buffer& buffer, const Index& index);
  [[nodiscard]] bool is_inside(const Buffer& buffer, const Index& first, const Index& last) const;

  Builder& builder_;
  KernelContext& kernel_;
  llvm::Value* team_;
  std::unordered_map<Buffer, llvm::Value*> pointers_;
  std::unordered_map<Var, Binding> vars_;
  int bindings_ = 0;
  std::vector<OpenLoop> loops_;

  // What is known in the current scope. Stores do not change indices that have no loads.
  std::unordered_map<Expr, llvm::Value*> values_;
  std::unordered_map<Index, llvm::Value*> sums_;
  std::vector<Expr> value_log_;
  std::vector<Index> sum_log_;
  std::vector<Index> facts_;

  // Set inside a vectorized loop. The width is its extent rounded up to a power of two.
  std::optional<Var> lane_;
  unsigned width_ = 1;
  llvm::Value* mask_ = nullptr;
};

}  // namespace tilewright
