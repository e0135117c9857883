#include "codegen/gpu/place_barriers.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "schedules/shared_memory.h"

namespace tilewright::gpu {
namespace {

using Buffers = std::unordered_set<Buffer>;

bool is_barrier(const Stmt& stmt) {
  const auto* op = stmt.as<GpuOp>();
  return op != nullptr && op->kind == GpuOp::Kind::Barrier;
}

struct Uses {
  Buffers read;
  Buffers written;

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
      if (scope != nullptr && !scope->is_shared) own_.insert(scope->buffer);
      if (scope != nullptr && scope->is_shared)
        offsets_.emplace(scope->buffer, scope->scratch_offset->value());
      if (!is_barrier(part)) return;
      for (const Load& named : part.as<GpuOp>()->read) pipelined_.insert(named.buffer);
    });
  }

  Stmt place(const Stmt& stmt) {
    if (is_barrier(stmt)) {
      pending_ = {};
      return stmt;
    }
    if (const Uses uses = uses_of(stmt); is_one_piece(stmt, uses)) {
      const bool must_wait = overlap(pending_.written, uses.read) ||
                             overlap(pending_.written, uses.written) ||
                             overlap(pending_.read, uses.written);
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
  [[nodiscard]] bool overlap(const Buffer& a, const Buffer& b) const {
    if (a == b) return !pipelined_.contains(a);
    return offsets_.contains(a) && offsets_.contains(b) &&
           offsets_.at(a) < offsets_.at(b) + b.bytes().value() &&
           offsets_.at(b) < offsets_.at(a) + a.bytes().value();
  }

  [[nodiscard]] bool overlap(const Buffers& some, const Buffers& others) const {
    return std::ranges::any_of(some, [&](const Buffer& a) {
      return std::ranges::any_of(others, [&](const Buffer& b) { return overlap(a, b); });
    });
  }

  /// Whether two buffers that `uses` has take turns in the same memory.
  [[nodiscard]] bool reuses_memory(const Uses& uses) const {
    return std::ranges::any_of(uses.written, [&](const Buffer& a) {
      return std::ranges::any_of(uses.written,
                                 [&](const Buffer& b) { return a != b && overlap(a, b); });
    });
  }

  /// Without a read of what it writes, it is one stage, or stages that do not meet. An element is
  /// then written by one thread.
  [[nodiscard]] bool is_one_piece(const Stmt& stmt, const Uses& uses) const {
    const Stmt own_work = is_loop(stmt, LoopKind::Threads) ? stmt.as<For>()->body : stmt;
    return !needs_all_threads(own_work) || (!overlap(uses.read, uses.written) &&
                                            !reuses_memory(uses) && !any_stmt(stmt, is_barrier));
  }

  [[nodiscard]] Uses uses_of(const Stmt& stmt) const {
    Uses uses;
    const auto note = [&](Buffers& buffers, const Buffer& buffer) {
      if (!own_.contains(buffer)) buffers.insert(buffer);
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

  /// Each thread has its own of these.
  Buffers own_;
  /// These have their barriers already.
  Buffers pipelined_;
  std::unordered_map<Buffer, int64_t> offsets_;
  /// Since the last barrier.
  Uses pending_;
};

}  // namespace

Stmt place_barriers(const Stmt& stmt) {
  if (stmt.as<Launch>() == nullptr) return map_children(stmt, place_barriers);
  return map_children(stmt, [](const Stmt& body) { return Placer(body).place(body); });
}

}  // namespace tilewright::gpu
