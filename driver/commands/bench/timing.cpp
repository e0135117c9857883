#include "driver/commands/bench/timing.h"

#include "autotune/measure/statistics.h"
#include "ir/support.h"

namespace tilewright {

Timing summarize_runs(const Rounds& rounds) {
  std::vector<double> runs;
  for (const std::vector<double>& round : rounds) append(runs, round);
  std::ranges::sort(runs);
  const auto at = [&](double share) {
    const double place = share * static_cast<double>(runs.size() - 1);
    const auto below = static_cast<size_t>(place);
    return std::lerp(runs[below], runs[std::min(below + 1, runs.size() - 1)],
                     place - std::floor(place));
  };
  const double middle = at(0.5);
  const double drift = tuning::deviation(map_each(rounds, tuning::median<double>));
  return {middle,   runs.front(), at(0.1),
          at(0.25), at(0.75),     at(0.9),
          at(0.99), runs.back(),  middle > 0 ? drift / middle : 0};
}

}  // namespace tilewright
