#include "codegen/loops/useful_threads.h"

namespace tilewright {
namespace {

/// Waking a thread and waiting for it takes about as long as this many operations.
constexpr int64_t kOperationsPerThread = 3000;
constexpr int64_t kMostThreads = 1024;
/// No loop counts for more, so that the count cannot overflow.
constexpr int64_t kEnough = kOperationsPerThread * kMostThreads;
/// What an operation on a whole matrix tile counts for.
constexpr int64_t kTileOperations = 32;

/// The extent of a loop while those around it are at their first iteration.
Index first_extent(const Var& var) {
  if (var.extent().has_loads()) return Var::kDefaultEstimate;
  Rewriter at_start(nullptr, [](const Var& other) {
    return other.is_size() ? std::nullopt : std::optional<Index>(0);
  });
  return min(max(at_start(var.extent()), 1), kEnough);
}

Index operations_in(const Stmt& stmt) {
  if (const auto* loop = stmt.as<For>()) {
    const Index body = operations_in(loop->body);
    return loop->kind == LoopKind::Vectorized ? body : min(body * first_extent(loop->var), kEnough);
  }
  // Partitioning puts the full tiles first.
  if (const auto* branch = stmt.as<If>()) return operations_in(branch->then);
  Index count = stmt.as<TileOp>() != nullptr ? kTileOperations : 0;
  for (const Expr& expr : exprs_of(stmt)) {
    for_each_expr(expr, [&](const Expr& part) { count += part.as<Literal>() == nullptr ? 1 : 0; });
  }
  map_children(stmt, [&](const Stmt& child) {
    count += operations_in(child);
    return child;
  });
  return count;
}

}  // namespace

Index useful_threads(const For& loop) {
  const Index operations = operations_in(make_for(loop.var, LoopKind::Serial, loop.body));
  return max(floor_div(operations, kOperationsPerThread), operations.is_constant() ? 2 : 1);
}

}  // namespace tilewright
