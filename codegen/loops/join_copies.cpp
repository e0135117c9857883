#include "codegen/loops/join_copies.h"

#include <algorithm>
#include <unordered_set>

#include "ir/rewrite.h"
#include "ir/support.h"

namespace tilewright {
namespace {

constexpr int64_t kMostWrites = 32;

/// A vectorized loop around one guarded store, which reads nothing that it writes.
struct VectorStore {
  Var lane;
  Expr guard;
  std::vector<Write> writes;
};

std::optional<VectorStore> as_vector_store(const Stmt& stmt) {
  if (!is_loop(stmt, LoopKind::Vectorized)) return std::nullopt;
  const For& loop = *stmt.as<For>();
  const auto* branch = loop.body.as<If>();
  if (branch != nullptr && !branch->otherwise.is_empty()) return std::nullopt;
  const auto* store = (branch != nullptr ? branch->then : loop.body).as<Store>();
  if (store == nullptr || store->has_spare_lanes) return std::nullopt;
  const Buffer& target = store->writes.front().buffer;
  for (const Write& write : store->writes) {
    if (write.buffer != target || write.indices[0].has_loads() ||
        std::ranges::count(loads_in(write.value), target, &Load::buffer) > 0)
      return std::nullopt;
  }
  return VectorStore{loop.var, branch != nullptr ? branch->condition : Expr(true), store->writes};
}

/// The nodes that differ from lane to lane, and are not merely indices.
size_t work_in(std::span<const Write> writes, const Var& lane) {
  std::unordered_set<Expr> work;
  const auto is_work = [&](const Expr& part) { return work.contains(part); };
  for (const Write& write : writes) {
    for_each_expr(write.value, [&](const Expr& part) {
      const auto* read = part.as<Load>();
      const auto* operation = part.as<Operation>();
      if (read != nullptr
              ? uses(*read, lane)
              : operation != nullptr && std::ranges::any_of(operation->operands, is_work))
        work.insert(part);
    });
  }
  return work.size();
}

std::optional<Stmt> join(const Var& copy, const VectorStore& store) {
  const int64_t count = copy.extent().value();
  if (contains(vars_in(store.guard), copy) || count * std::ssize(store.writes) > kMostWrites)
    return std::nullopt;
  std::vector<Write> writes;
  size_t apart = 0;
  for (int64_t i = 0; i < count; ++i) {
    const Substitution at{{copy, i}};
    Rewriter rewriter = substituter(at);
    for (const auto& [buffer, indices, value] : store.writes)
      writes.push_back({buffer, rewriter(indices), rewriter(value)});
    apart += work_in(std::span(writes).last(store.writes.size()), store.lane);
  }
  const Index& address = store.writes.front().indices[0];
  const bool interleaves =
      address.coefficient(copy) == 1 && address.coefficient(store.lane) == count;
  // A little sharing does not pay for the registers that the results wait in.
  if (!interleaves && 8 * work_in(writes, store.lane) > 7 * apart) return std::nullopt;
  return make_for(store.lane, LoopKind::Vectorized,
                  make_if(store.guard, make_store(std::move(writes))));
}

}  // namespace

Stmt join_copies(const Stmt& stmt) {
  Stmt result = map_children(stmt, join_copies);
  if (!is_loop(result, LoopKind::Unrolled)) return result;
  const std::optional<VectorStore> store = as_vector_store(result.as<For>()->body);
  return store ? join(result.as<For>()->var, *store).value_or(result) : result;
}

}  // namespace tilewright
