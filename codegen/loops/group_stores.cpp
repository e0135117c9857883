#include "codegen/loops/group_stores.h"

#include <algorithm>

namespace tilewright {
namespace {

/// The operations, each waiting for the last, from which a chain counts as long.
constexpr int kLongChain = 12;
/// More chains than this find no registers.
constexpr size_t kLargestGroup = 4;

/// The store that is all of a vectorized loop, if its value is a long chain.
const Store* long_store(const Stmt& stmt) {
  if (!is_loop(stmt, LoopKind::Vectorized)) return nullptr;
  const auto* store = stmt.as<For>()->body.as<Store>();
  const bool is_long = store != nullptr && store->writes.front().value.node()->depth >= kLongChain;
  return is_long && !store->has_spare_lanes ? store : nullptr;
}

bool depends_on(const Store& later, const Store& earlier) {
  const auto is_written = [&](const Load& read) {
    return std::ranges::count(earlier.writes, read.buffer, &Write::buffer) > 0;
  };
  return std::ranges::any_of(later.writes, [&](const Write& write) {
    return std::ranges::any_of(loads_in(write.value), is_written);
  });
}

std::optional<Stmt> joined(const Stmt& first, const Stmt& second) {
  const Store* earlier = long_store(first);
  const Store* later = long_store(second);
  if (earlier == nullptr || later == nullptr) return std::nullopt;
  const For& loop = *second.as<For>();
  if (first.as<For>()->var != loop.var ||
      earlier->writes.size() + later->writes.size() > kLargestGroup || depends_on(*later, *earlier))
    return std::nullopt;
  std::vector<Write> writes = earlier->writes;
  append(writes, later->writes);
  return make_for(loop.var, loop.kind, make_store(std::move(writes)));
}

}  // namespace

Stmt group_stores(const Stmt& stmt) {
  const auto* block = stmt.as<Block>();
  if (block == nullptr) return map_children(stmt, group_stores);
  std::vector<Stmt> parts;
  for (const Stmt& part : block->statements) {
    if (const auto both = parts.empty() ? std::nullopt : joined(parts.back(), part)) {
      parts.back() = *both;
    } else {
      parts.push_back(group_stores(part));
    }
  }
  return make_block(parts);
}

}  // namespace tilewright
