#include "autotune/space/code_key.h"

#include <unordered_map>

namespace tilewright::tuning {
namespace {

/// Variables and buffers are known by the order in which the function introduces them.
class Hasher {
 public:
  uint64_t run(const Function& function) {
    uint64_t hash = 0;
    for (const Var& size : function.sizes) introduce(size);
    for (const auto* ports : {&function.inputs, &function.outputs}) {
      for (const Buffer& port : *ports) hash = mix_hash(hash, introduce(port));
    }
    return mix_hash(hash, of(function.body));
  }

 private:
  template <typename... Parts>
  uint64_t of_all(const Parts&... parts) {
    uint64_t hash = 0;
    ((hash = mix_hash(hash, of(parts))), ...);
    return hash;
  }

  uint64_t introduce(const Var& var) { return numbers_[var.id()] = ++count_; }
  uint64_t introduce(const Buffer& buffer) {
    numbers_[buffer.id()] = ++count_;
    return of_all(buffer.type(), buffer.shape());
  }

  template <typename Number>
    requires std::is_scalar_v<Number>
  static uint64_t of(Number value) {
    return static_cast<uint64_t>(value);
  }

  template <typename Part>
  uint64_t of(const std::vector<Part>& parts) {
    uint64_t hash = parts.size();
    for (const Part& part : parts) hash = mix_hash(hash, of(part));
    return hash;
  }

  uint64_t of(const Buffer& buffer) { return numbers_[buffer.id()]; }
  uint64_t of(const Write& write) { return of_all(write.buffer, write.indices, write.value); }

  /// Terms are sorted by the age of their variables, which means nothing, so they are just added.
  uint64_t of(const Index& index) {
    uint64_t hash = of(index.offset());
    for (const Term& term : index.terms()) hash += of_all(term.coefficient, term.atom);
    return hash;
  }

  uint64_t of(const Atom& atom) {
    return match(
        atom->kind, [&](const atoms::Variable& var) { return numbers_[var.id]; },
        [&](const atoms::Product& product) { return of(product.factors); },
        [&](const atoms::Binary& binary) { return of_all(binary.function, binary.a, binary.b); },
        [&](const atoms::Loaded& loaded) { return of(Expr(loaded.value)); });
  }

  uint64_t of(const Expr& expr) {
    if (const auto known = exprs_.find(expr); known != exprs_.end()) return known->second;
    const uint64_t inside = match(
        expr.node()->kind, [&](const Literal& literal) { return literal.value.bits(); },
        [&](const IndexValue& value) { return of(value.index); },
        [&](const NonNegative& test) { return of(test.index); },
        [&](const Load& read) { return of_all(read.buffer, read.indices); },
        [&](const Operation& operation) { return of_all(operation.op, operation.operands); },
        [&](const Require& check) { return of_all(check.condition, check.value); });
    return exprs_[expr] = of_all(expr.node()->kind.index(), expr.type(), inside);
  }

  uint64_t of(const Stmt& stmt) {
    if (stmt.is_empty()) return 0;
    // What a statement introduces changes the hash of the expressions that use it.
    const auto scope = [&](uint64_t introduced, const Stmt& body) {
      exprs_.clear();
      return of_all(introduced, body);
    };
    const auto loop_over = [&](const Var& var, const Stmt& body) {
      return of_all(var.extent(), scope(introduce(var), body));
    };
    const uint64_t inside = match(
        stmt.node().kind, [&](const Block& block) { return of(block.statements); },
        [&](const For& loop) { return of_all(loop.kind, loop_over(loop.var, loop.body)); },
        [&](const If& branch) { return of_all(branch.condition, branch.then, branch.otherwise); },
        [&](const Store& store) { return of_all(store.writes, store.has_spare_lanes); },
        [&](const Allocate& memory) { return scope(introduce(memory.buffer), memory.body); },
        [&](const Prefetch& hint) { return of_all(hint.buffer, hint.indices); },
        [&](const GpuOp& op) { return of_all(op.kind, op.count, exprs_of(stmt)); },
        [&](const TileOp& op) { return of_all(op.kind, op.registers, exprs_of(stmt)); },
        [&](const Launch& launch) { return loop_over(launch.var, launch.body); });
    return of_all(stmt.node().kind.index(), inside);
  }

  std::unordered_map<int64_t, uint64_t> numbers_;
  uint64_t count_ = 0;
  std::unordered_map<Expr, uint64_t> exprs_;
};

}  // namespace

uint64_t code_key(const Function& function) { return Hasher().run(function); }

}  // namespace tilewright::tuning
