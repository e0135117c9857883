#include "driver/reports/bench/overview.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "ir/support.h"

namespace tilewright {
namespace {

constexpr size_t kSlowestShown = 5;

template <typename Key>
std::vector<KernelGroup> group_by(const BenchResult& result,
                                  const std::function<Key(size_t)>& key_of) {
  std::map<Key, KernelGroup> groups;
  for (size_t i = 0; i < result.figures.size(); ++i) {
    KernelGroup& group = groups.try_emplace(key_of(i), KernelGroup{i}).first->second;
    const double seconds = result.figures[i].timing.median;
    ++group.count;
    group.seconds += seconds;
    group.operations += result.kernels[i].operations;
    group.least_seconds += seconds * result.figures[i].roofline_share;
  }
  std::vector<KernelGroup> sorted =
      map_each(groups, [](const auto& entry) { return entry.second; });
  std::ranges::sort(
      sorted, {}, [](const KernelGroup& group) { return std::pair(-group.seconds, group.first); });
  return sorted;
}

}  // namespace

phrases::Cells KernelGroup::cells(const BenchResult& result) const {
  using namespace phrases;
  return {time_text(seconds), share_text(ratio(seconds, result.summed_seconds())),
          rate_text(operations, seconds), share_text(ratio(least_seconds, seconds))};
}

std::vector<KernelGroup> slowest_kernels(const BenchResult& result) {
  std::vector<KernelGroup> shown;
  for (const KernelGroup& group :
       group_by<size_t>(result, [&](size_t i) { return result.figures[i].same_as; })) {
    if (shown.size() < kSlowestShown || !result.figures[group.first].findings.empty())
      shown.push_back(group);
  }
  return shown;
}

std::vector<KernelGroup> kernels_by_operator(const BenchResult& result) {
  return group_by<std::string>(result, [&](size_t i) { return result.kernels[i].main_op; });
}

std::string finding_text(const Finding& finding) {
  return phrases::printable(
      fmt::format("{}: {}: {}", finding.place, to_string(finding.kind), finding.text));
}

}  // namespace tilewright
