#include "schedules/shared_memory.h"

#include <algorithm>
#include <unordered_map>

#include "ir/support.h"

namespace tilewright {
namespace {

/// Each buffer starts at the first bank.
constexpr int64_t kAlignment = 128;

struct Tenant {
  Buffer buffer;
  /// The numbers of the first and the last statement during which it holds anything.
  int64_t first = INT64_MAX;
  int64_t last = -1;
  int64_t offset = 0;

  [[nodiscard]] int64_t end() const {
    return offset + round_up(buffer.bytes().value(), kAlignment);
  }
  [[nodiscard]] bool collides_with(const Tenant& other) const {
    return first <= other.last && other.first <= last && offset < other.end() &&
           other.offset < end();
  }
};

class Lifetimes {
 public:
  std::vector<Tenant> tenants;

  void visit(const Stmt& stmt) {
    const int64_t start = ++now_;
    const size_t older = tenants.size();
    if (const auto* scope = stmt.as<Allocate>(); scope != nullptr && scope->is_shared)
      tenants.push_back({scope->buffer});
    for (const Expr& expr : exprs_of(stmt)) {
      for (const Load& element : loads_in(expr)) {
        for (Tenant& tenant : tenants) {
          if (tenant.buffer != element.buffer) continue;
          tenant.first = std::min(tenant.first, now_);
          tenant.last = now_;
        }
      }
    }
    map_children(stmt, [&](const Stmt& child) {
      visit(child);
      return child;
    });
    // What a loop uses of an outer buffer may be needed in any of its iterations. Without a
    // barrier, one thread may be at the end of a statement while another is at its start.
    const auto* loop = stmt.as<For>();
    size_t held = loop != nullptr && !is_bound_loop(loop->kind) ? older : 0;
    if (!needs_all_threads(stmt)) held = tenants.size();
    for (size_t i = 0; i < held; ++i) {
      if (tenants[i].last < start) continue;
      tenants[i].first = std::min(tenants[i].first, start);
      tenants[i].last = now_;
    }
  }

 private:
  int64_t now_ = 0;
};

Stmt with_offsets(const Stmt& stmt, const std::vector<Tenant>& tenants) {
  const auto inside = [&](const Stmt& child) { return with_offsets(child, tenants); };
  const auto* scope = stmt.as<Allocate>();
  if (scope == nullptr || !scope->is_shared) return map_children(stmt, inside);
  const int64_t offset = std::ranges::find(tenants, scope->buffer, &Tenant::buffer)->offset;
  return make_allocate({scope->buffer, inside(scope->body), offset, true});
}

}  // namespace

bool needs_all_threads(const Stmt& stmt) {
  return any_stmt(stmt, [](const Stmt& part) {
    const auto* op = part.as<GpuOp>();
    if (op == nullptr) return is_loop(part, LoopKind::Threads);
    return op->kind != GpuOp::Kind::Copy && op->kind != GpuOp::Kind::StartCopy;
  });
}

Stmt place_shared_memory(const Stmt& stmt) {
  Lifetimes lifetimes;
  lifetimes.visit(stmt);
  std::vector<Tenant>& tenants = lifetimes.tenants;
  std::ranges::sort(tenants, {}, &Tenant::first);
  for (auto next = tenants.begin(); next != tenants.end(); ++next) {
    for (auto other = tenants.begin(); other != next;) {
      const bool collides = next->collides_with(*other);
      if (collides) next->offset = other->end();
      other = collides ? tenants.begin() : other + 1;
    }
  }
  return with_offsets(stmt, tenants);
}

int64_t shared_bytes(const Stmt& stmt) {
  int64_t most = 0;
  for_each_stmt(stmt, [&](const Stmt& part) {
    const auto* scope = part.as<Allocate>();
    if (scope != nullptr && scope->is_shared)
      most = std::max(most, (*scope->scratch_offset + scope->buffer.bytes()).value());
  });
  return most;
}

}  // namespace tilewright
