#include "te/short_axes.h"

#include <algorithm>
#include <set>

#include "ir/extents.h"

namespace tilewright {
namespace {

constexpr int64_t kMostChannels = 4;
constexpr int64_t kMostCases = 32;
constexpr int64_t kCostlyOperations = 32;
/// Another axis must be this long, to be worth its vectors.
constexpr int64_t kShortestVector = 4;

bool is_at_most(const Index& extent, int64_t most) {
  return extent.is_constant() && extent.value() > 1 && extent.value() <= most;
}

}  // namespace

std::vector<size_t> selecting_axes(const Stage& stage) {
  const auto* map = stage.as<Map>();
  if (map == nullptr || !stage.layout.is_plain() || stage.role != Role::None) return {};
  // For each axis, the positions at which a test of that axis alone changes.
  std::vector<std::set<int64_t>> borders(map->axes.size());
  for_each_expr(map->value, [&](const Expr& part) {
    const auto* test = part.as<NonNegative>();
    if (test == nullptr || test->index.terms().size() != 1) return;
    for (size_t i = 0; i < borders.size(); ++i) {
      const int64_t slope = test->index.coefficient(map->axes[i]);
      if (slope != 0)
        borders[i].insert(slope > 0 ? -test->index.offset() : test->index.offset() + 1);
    }
  });
  std::vector<size_t> axes;
  int64_t cases = 1;
  bool has_vectors = false;
  for (size_t i = 0; i < borders.size(); ++i) {
    const Index& extent = map->axes[i].extent();
    const bool selects =
        is_at_most(extent, kMostCases / cases) && !borders[i].empty() &&
        (extent.value() <= kMostChannels || std::ssize(borders[i]) + 1 == extent.value());
    if (selects) {
      axes.push_back(i);
      cases *= extent.value();
    }
    has_vectors |= !selects && estimate(extent) >= kShortestVector;
  }
  return has_vectors ? axes : std::vector<size_t>();
}

bool has_interleaved_axis(const Stage& stage) {
  const Shape& shape = stage.tensor.shape();
  return stage.layout.is_plain() && stage.role == Role::None && shape.size() > 1 &&
         is_at_most(shape.back(), kMostChannels) &&
         estimate(shape[shape.size() - 2]) >= 4 * kShortestVector;
}

std::vector<size_t> short_axes(const Stage& stage) {
  std::vector<size_t> axes = selecting_axes(stage);
  if (stage.as<Map>() != nullptr && has_interleaved_axis(stage) &&
      std::ssize(cases_along(stage, axes)) * kMostChannels <= kMostCases)
    add_once(axes, static_cast<size_t>(stage.tensor.rank() - 1));
  return axes;
}

bool has_costly_cases(const Stage& stage) {
  return operation_count(stage) >= kCostlyOperations && !selecting_axes(stage).empty();
}

std::vector<Substitution> cases_along(const Stage& stage, const std::vector<size_t>& axes) {
  const std::vector<Var> vars = map_each(axes, [&](size_t axis) { return stage.axes()[axis]; });
  const Shape extents = extents_of(vars);
  std::vector<Substitution> cases(element_count(extents).value());
  for (size_t i = 0; i < cases.size(); ++i) cases[i] = bind_vars(vars, unravel(i, extents));
  return cases;
}

}  // namespace tilewright
