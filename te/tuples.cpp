#include "te/tuples.h"

#include <algorithm>
#include <map>
#include "ir/extents.h"

namespace tilewright {
namespace {

bool is_same_reduction(const Reduce& a, const Reduce& b) {
  if (extents_of(a.axes) != extents_of(b.axes) || extents_of(a.reduced) != extents_of(b.reduced)) {
    return false;
  }
  const auto identities = [](const Reduce& reduce) {
    return Reducer::Tuple(reduce.reducer.identities.begin(), reduce.reducer.identities.end());
  };
  if (identities(a) != identities(b)) return false;

  Substitution axes = bind_vars(b.axes, as_indices(a.axes));
  axes.merge(bind_vars(b.reduced, as_indices(a.reduced)));
  const auto values = map_each(b.values, [&](const Expr& each) { return substitute(each, axes); });
  const auto totals = map_each(a.reducer.identities, [](const Scalar& identity) {
    return load(Buffer("total", identity.type(), {}), {});
  });
  return a.reducer.combine(totals, a.values) == b.reducer.combine(totals, values);
}

bool is_same_tuple(const Stage& a, const Stage& b) {
  if (const auto* scan = a.as<Scan>())
    return b.as<Scan>() != nullptr && b.as<Scan>()->id == scan->id;
  return b.as<Reduce>() != nullptr && is_same_reduction(*a.as<Reduce>(), *b.as<Reduce>());
}

}  // namespace

size_t tuple_member(const Stage& stage) {
  if (const auto* scan = stage.as<Scan>()) return scan->result;
  const auto* reduce = stage.as<Reduce>();
  return reduce != nullptr ? reduce->reducer.result : 0;
}

std::vector<size_t> first_results(const std::vector<Stage>& stages) {
  std::vector<size_t> firsts;
  std::map<size_t, std::vector<size_t>> members;  // Of each tuple so far, by its first result.
  for (const Stage& stage : stages) {
    firsts.push_back(firsts.size());
    const bool may_be_tuple = stage.as<Reduce>() != nullptr || stage.as<Scan>() != nullptr;
    if (!may_be_tuple || stage.values().size() == 1 || stage.defines_size) continue;
    const auto tuple = std::ranges::find_if(members, [&](const auto& each) {
      return !contains(each.second, tuple_member(stage)) &&
             is_same_tuple(stages[each.first], stage);
    });
    if (tuple != members.end()) firsts.back() = tuple->first;
    members[firsts.back()].push_back(tuple_member(stage));
  }
  return firsts;
}

}  // namespace tilewright
