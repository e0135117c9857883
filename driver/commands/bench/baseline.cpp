#include "driver/commands/bench/baseline.h"

#include <cmath>

namespace tilewright {
namespace {

/// One process does not see all that differs between two, such as where their pages lie.
constexpr double kLeastModelMargin = 0.03;
constexpr double kLeastKernelMargin = 0.1;
/// Reading the clock is no more exact than this.
constexpr double kLeastSeconds = 2e-7;

Change change_of(const Baseline::Time& before, const Baseline::Time& after, double least_margin) {
  const double of_clock = before.median > 0 ? kLeastSeconds / before.median : 0;
  return {before.median, after.median,
          std::max({least_margin, of_clock, 2 * std::hypot(before.noise, after.noise)})};
}

}  // namespace

bool Change::is_beyond_noise() const {
  return before > 0 && std::max(before, after) > (1 + margin) * std::min(before, after);
}

std::string Change::describe() const {
  if (!is_beyond_noise()) {
    return fmt::format("{:+.1f}%, within the noise of {:.1f}%", 100 * share(), 100 * margin);
  }
  return fmt::format("{:.1f}% {}", 100 * std::abs(share()), after > before ? "slower" : "faster");
}

BenchComparison compare_benchmarks(const Baseline& before, const Baseline& after) {
  BenchComparison comparison{change_of(before.time, after.time, kLeastModelMargin)};
  for (const auto& [name, value] : after.setting) {
    const auto old = before.setting.find(name);
    if (old == before.setting.end() || old->second == value) continue;
    comparison.warnings.push_back(fmt::format("the baseline has the {} {}, but this run has {}",
                                              name, quote(old->second), quote(value)));
  }

  // Kernels with the same key pair up in running order.
  std::multimap<std::pair<std::vector<std::string>, std::string>, Baseline::Time> unmatched;
  for (const auto& [nodes, output, time] : before.kernels)
    unmatched.insert({{nodes, output}, time});
  for (size_t i = 0; i < after.kernels.size(); ++i) {
    const auto& [nodes, output, time] = after.kernels[i];
    const auto [old, end] = unmatched.equal_range({nodes, output});
    if (old == end) {
      ++comparison.new_kernels;
      continue;
    }
    const Change change = change_of(old->second, time, kLeastKernelMargin);
    if (change.is_beyond_noise()) comparison.kernels[i] = change;
    unmatched.erase(old);
  }
  comparison.gone_kernels = unmatched.size();
  return comparison;
}

}  // namespace tilewright
