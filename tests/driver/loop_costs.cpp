#include "tests/driver/loop_costs.h"

#include <algorithm>
#include <random>

#include "ir/growth.h"

namespace tilewright {
namespace {

constexpr int kPaths = 96;

class PathWalker {
 public:
  PathWalker(SizeValues sizes, uint64_t seed) : values_(std::move(sizes)), random_(seed) {}

  LoopCosts walk(const Stmt& stmt) {
    if (stmt.is_empty()) return {};
    if (const auto* loop = stmt.as<For>()) return walk_loop(*loop);
    if (const auto* branch = stmt.as<If>())
      return walk(is_false(branch->condition) ? branch->otherwise : branch->then);
    LoopCosts costs{stmt.as<Store>() != nullptr ? operations_in(stmt) : 0};
    map_children(stmt, [&](const Stmt& child) {
      const LoopCosts part = walk(child);
      costs = {costs.operations + part.operations, std::max(costs.bytes, part.bytes)};
      return child;
    });
    if (const auto* scope = stmt.as<Allocate>())
      costs.bytes += count_at(scope->buffer.shape(), values_) * byte_size(scope->buffer.type());
    return costs;
  }

 private:
  LoopCosts walk_loop(const For& loop) {
    const auto extent = static_cast<int64_t>(value_at(loop.var.extent(), values_));
    if (extent <= 0) return {};
    values_.insert_or_assign(loop.var, static_cast<int64_t>(random_() % extent));
    const LoopCosts once = walk(loop.body);
    return {once.operations * static_cast<double>(extent), once.bytes};
  }

  [[nodiscard]] bool is_false(const Expr& condition) const {
    Rewriter at_values(nullptr, [&](const Var& var) { return Index(values_.at(var)); });
    return at_values(condition).is(0);
  }

  static double operations_in(const Stmt& store) {
    double count = 0;
    for (const Expr& expr : exprs_of(store)) {
      for_each_expr(expr,
                    [&](const Expr& part) { count += part.as<Literal>() == nullptr ? 1 : 0; });
    }
    return count;
  }

  SizeValues values_;
  std::mt19937_64 random_;
};

}  // namespace

LoopCosts loop_costs(const Stmt& body, const SizeValues& sizes, uint64_t seed) {
  PathWalker walker(sizes, seed);
  LoopCosts mean;
  for (int path = 0; path < kPaths; ++path) {
    const LoopCosts costs = walker.walk(body);
    mean = {mean.operations + (costs.operations / kPaths), std::max(mean.bytes, costs.bytes)};
  }
  return mean;
}

}  // namespace tilewright
