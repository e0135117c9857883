#include "codegen/loops/allocation_sizes.h"

#include <algorithm>

namespace tilewright {
namespace {

/// An index that is >= 0 exactly where `condition` holds, if that only compares sizes.
std::optional<Index> margin_of(const Expr& condition) {
  std::optional<Index> margin;
  for (const Expr& test : conjuncts_of(condition)) {
    const auto* comparison = test.as<NonNegative>();
    if (comparison == nullptr || comparison->index.has_axes()) return std::nullopt;
    margin = margin ? min(*margin, comparison->index) : comparison->index;
  }
  return margin;
}

/// For each buffer, the margins that are >= 0 on every path to one of its allocations.
using Margins = std::unordered_map<Buffer, std::vector<Index>>;

void find_margins(const Stmt& stmt, std::vector<Index> path, Margins& found) {
  if (const auto* scope = stmt.as<Allocate>()) {
    std::erase_if(found.try_emplace(scope->buffer, path).first->second,
                  [&](const Index& margin) { return !contains(path, margin); });
  }
  const auto* branch = stmt.as<If>();
  if (const auto margin = branch != nullptr ? margin_of(branch->condition) : std::nullopt) {
    path.push_back(*margin);
    find_margins(branch->then, path, found);
    path.back() = -1 - *margin;
    find_margins(branch->otherwise, path, found);
    return;
  }
  map_children(stmt, [&](const Stmt& child) {
    find_margins(child, path, found);
    return child;
  });
}

}  // namespace

std::unordered_map<Buffer, Index> allocation_sizes(const Stmt& body, int64_t alignment) {
  Margins margins;
  find_margins(body, {}, margins);
  std::unordered_map<Buffer, Index> sizes;
  for (const auto& [buffer, path] : margins) {
    Index bytes = ceil_div(max(buffer.bytes(), 0), alignment) * alignment;
    Index is_reached = 1;
    for (const Index& margin : path) is_reached = min(is_reached, max(margin + 1, 0));
    sizes.emplace(buffer, bytes.is_constant() ? bytes : bytes * is_reached);
  }
  return sizes;
}

}  // namespace tilewright
