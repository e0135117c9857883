#include "codegen/gpu/split_lanes.h"

#include <map>
#include <unordered_set>

#include "ir/lanes.h"
#include "ir/stretch.h"

namespace tilewright::gpu {
namespace {

using Buffers = std::unordered_set<Buffer>;

/// For one store, whose lanes all run.
class Widener {
 public:
  Widener(Var lane, const Buffers& in_registers)
      : lane_(std::move(lane)), in_registers_(in_registers) {}

  Stmt run(Store store) {
    std::vector<Stmt> after;
    for (Write& write : store.writes) {
      write.value = with_wide_reads(write.value, true);
      const std::optional<Stretch> stretch = wide({write.buffer, write.indices});
      if (!stretch) continue;
      const Buffer held = hold(write.buffer, stretch->length);
      after.push_back(copy(*stretch, {write.buffer, {stretch->start}}, {held, {0}}, true));
      write = {held, {stretch->within}, write.value};
    }
    steps_.push_back(make_for(lane_, LoopKind::Unrolled, make_store(store.writes)));
    append(steps_, after);
    Stmt result = make_block(steps_);
    for (const Buffer& buffer : held_) result = make_allocate(buffer, result);
    return result;
  }

 private:
  [[nodiscard]] std::optional<Stretch> wide(const Load& element) const {
    return in_registers_.contains(element.buffer)
               ? std::nullopt
               : stretch_of(element.indices.front(), element.buffer.type(), lane_);
  }

  Buffer hold(const Buffer& like, const Index& length) {
    return held_.emplace_back(like.name() + "_lanes", like.type(), Shape{length});
  }

  static Stmt copy(const Stretch& stretch, Load to, Load from, const Expr& condition) {
    const Var piece("piece", stretch.length / stretch.piece);
    for (Load* side : {&to, &from}) side->indices.front() += Index(piece) * stretch.piece;
    return make_for(piece, LoopKind::Unrolled,
                    make_gpu_op({GpuOp::Kind::Copy, {to}, {from}, stretch.piece, condition}));
  }

  /// `value` is evaluated where `condition` holds, which is the same for all lanes.
  Expr with_wide_reads(const Expr& value, const Expr& condition) {
    const std::pair key(value, condition);
    if (const auto known = done_.find(key); known != done_.end()) return known->second;
    return done_.emplace(key, rebuild(value, condition)).first->second;
  }

  Expr rebuild(const Expr& value, const Expr& condition) {
    if (const auto* read = value.as<Load>()) {
      const std::optional<Stretch> stretch = wide(*read);
      if (!stretch) return in_runs(*read, condition).value_or(value);
      const Buffer held = hold(read->buffer, stretch->length);
      steps_.push_back(copy(*stretch, {held, {0}}, {read->buffer, {stretch->start}}, condition));
      return load(held, {stretch->within});
    }
    const auto* operation = value.as<Operation>();
    if (operation == nullptr) return value;
    std::vector<Expr> operands = operation->operands;
    const Expr test = operands[0];
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operation->op != Op::Select || i == 0) {
        operands[i] = with_wide_reads(operands[i], condition);
      } else if (!contains(vars_in(test), lane_) && loads_in(test).empty()) {
        operands[i] = with_wide_reads(operands[i], condition && (i == 1 ? test : !test));
      }
    }
    return with_operands(value, operands);
  }

  /// The runs of a swizzled row are out of order, but each is still one access.
  std::optional<Expr> in_runs(const Load& read, const Expr& condition) {
    const DType type = read.buffer.type();
    const int64_t length = run_length(type);
    if (in_registers_.contains(read.buffer) || floor_mod(lane_.extent(), length) != 0)
      return std::nullopt;
    const Var run("run", floor_div(lane_.extent(), length));
    const Var lane("lane", length);
    const Index first = Index(run) * length;
    const std::optional<Stretch> stretch =
        stretch_of(substitute(read.indices.front(), {{lane_, first + lane}}), type, lane);
    if (!stretch || stretch->piece != length || stretch->within != lane) return std::nullopt;
    const Buffer held = hold(read.buffer, lane_.extent());
    steps_.push_back(
        make_for(run, LoopKind::Unrolled,
                 copy(*stretch, {held, {first}}, {read.buffer, {stretch->start}}, condition)));
    return load(held, {lane_});
  }

  struct Order {
    bool operator()(const std::pair<Expr, Expr>& a, const std::pair<Expr, Expr>& b) const {
      const int first = compare(a.first, b.first);
      return (first != 0 ? first : compare(a.second, b.second)) < 0;
    }
  };

  Var lane_;
  const Buffers& in_registers_;
  std::vector<Buffer> held_;
  std::vector<Stmt> steps_;
  std::map<std::pair<Expr, Expr>, Expr, Order> done_;
};

Stmt split_loop(const Var& lane, const Stmt& body, const Buffers& in_registers) {
  if (const auto* store = body.as<Store>()) return Widener(lane, in_registers).run(*store);
  const auto* branch = body.as<If>();
  if (branch == nullptr || contains(vars_in(branch->condition), lane))
    return make_for(lane, LoopKind::Unrolled, body);
  return map_children(body, [&](const Stmt& side) { return split_loop(lane, side, in_registers); });
}

Stmt split(const Stmt& stmt, Buffers& in_registers, bool is_on_gpu) {
  const auto* scope = stmt.as<Allocate>();
  if (scope != nullptr && is_on_gpu && !scope->is_shared) in_registers.insert(scope->buffer);
  if (!is_loop(stmt, LoopKind::Vectorized)) {
    const bool is_inside = is_on_gpu || stmt.as<Launch>() != nullptr;
    return map_children(stmt,
                        [&](const Stmt& child) { return split(child, in_registers, is_inside); });
  }
  const For& loop = *stmt.as<For>();
  Rewriter uniform([&](const Expr& part) {
    return part.as<NonNegative>() != nullptr ? with_uniform_tests(part, loop.var) : part;
  });
  return split_loop(loop.var, rewrite(loop.body, uniform), in_registers);
}

}  // namespace

Stmt split_lanes(const Stmt& stmt) {
  Buffers in_registers;
  return split(stmt, in_registers, false);
}

}  // namespace tilewright::gpu
