#include "codegen/gpu/place_barriers.h"

#include <algorithm>
#include <unordered_set>

#include "codegen/gpu/outline_launches.h"

namespace tilewright::gpu {
namespace {

using Buffers = std::unordered_set<Buffer>;

bool overlap(const Buffers& a, const Buffers& b) {
  return std::ranges::any_of(a, [&](const Buffer& buffer) { return b.contains(buffer); });
}

bool is_barrier(const Stmt& stmt) {
  const auto* op = stmt.as<GpuOp>();
  return op != nullptr && op->kind == GpuOp::Kind::Barrier;
}

struct Uses {
  Buffers read;
  Buffers written;

  [[nodiscard]] bool conflict_with(const Uses& other) const {
    return overlap(written, other.read) || overlap(written, other.written) ||
           overlap(read, other.written);
  }
  void add(const Uses& more) {
    read.insert(more.read.begin(), more.read.end());
    written.insert(more.written.begin(), more.written.end());
  }
};

class Placer {
 public:
  explicit Placer(const Stmt& body) {
    for_each_stmt(body, [&](const Stmt& part) {
      const auto* scope = part.as<Allocate>();
      if (scope != nullptr && !scope->is_shared) safe_.insert(scope->buffer);
      if (!is_barrier(part)) return;
      for (const Load& named : part.as<GpuOp>()->read) safe_.insert(named.buffer);
    });
  }

  Stmt place(const Stmt& stmt) {
    if (is_barrier(stmt)) {
      pending_ = {};
      return stmt;
    }
    if (const Uses uses = uses_of(stmt); is_one_piece(stmt, uses)) {
      const bool must_wait = pending_.conflict_with(uses);
      if (must_wait) pending_ = {};
      pending_.add(uses);
      return must_wait ? make_block({make_gpu_op({GpuOp::Kind::Barrier}), stmt}) : stmt;
    }
    const auto inside = [&] {
      return map_children(stmt, [&](const Stmt& child) { return place(child); });
    };
    if (stmt.as<Block>() != nullptr || stmt.as<Allocate>() != nullptr ||
        is_loop(stmt, LoopKind::Threads))
      return inside();
    // The body may not run at all, or may follow itself.
    const Uses before = pending_;
    if (stmt.as<For>() != nullptr) {
      inside();
      pending_.add(before);
    }
    const Uses on_entry = pending_;
    Stmt result = inside();
    pending_.add(on_entry);
    return result;
  }

 private:
  /// Without a read of what it writes, it is one stage, or stages that do not meet. An element is
  /// then written by one thread.
  static bool is_one_piece(const Stmt& stmt, const Uses& uses) {
    const Stmt own_work = is_loop(stmt, LoopKind::Threads) ? stmt.as<For>()->body : stmt;
    return !needs_all_threads(own_work) ||
           (!overlap(uses.read, uses.written) && !any_stmt(stmt, is_barrier));
  }

  [[nodiscard]] Uses uses_of(const Stmt& stmt) const {
    Uses uses;
    const auto note = [&](Buffers& buffers, const Buffer& buffer) {
      if (!safe_.contains(buffer)) buffers.insert(buffer);
    };
    const auto note_reads = [&](const Expr& value) {
      for (const Load& read : loads_in(value)) note(uses.read, read.buffer);
    };
    for_each_stmt(stmt, [&](const Stmt& part) {
      if (const auto* branch = part.as<If>()) note_reads(branch->condition);
      if (const auto* op = part.as<GpuOp>()) {
        for (const Load& element : op->read) note(uses.read, element.buffer);
        for (const Load& element : op->written) note(uses.written, element.buffer);
      }
      const auto* store = part.as<Store>();
      for (const Write& write : store != nullptr ? store->writes : std::vector<Write>()) {
        note(uses.written, write.buffer);
        note_reads(write.value);
        for (const Index& index : write.indices) note_reads(index);
      }
    });
    return uses;
  }

  /// Each thread has its own, or they have their barriers already.
  Buffers safe_;
  /// Since the last barrier.
  Uses pending_;
};

}  // namespace

Stmt place_barriers(const Stmt& stmt) {
  if (stmt.as<Launch>() == nullptr) return map_children(stmt, place_barriers);
  return map_children(stmt, [](const Stmt& body) { return Placer(body).place(body); });
}

}  // namespace tilewright::gpu
