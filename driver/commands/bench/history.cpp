#include "driver/commands/bench/history.h"

#include <numeric>

#include "autotune/database/kernel_key.h"
#include "autotune/database/record_file.h"
#include "graph/plan.h"

namespace tilewright {

TuningHistory read_history(const std::filesystem::path& database, const Plan& plan,
                           const Target& target, const std::vector<double>& default_seconds) {
  using namespace tuning;
  struct Standing {
    double share = 0;
    double relative = 1;
  };
  const double total = std::reduce(default_seconds.begin(), default_seconds.end());
  std::map<RecordKey, Standing> kernels;
  for (size_t i = 0; i < plan.kernels.size() && total > 0; ++i) {
    const RecordKey record_key{digest(kernel_key(plan.kernels[i].program)), target.name,
                               target.threads};
    kernels[record_key].share += default_seconds[i] / total;
  }

  TuningHistory history;
  double model = 1;
  LineWarnings given_already;
  for (const Line& line : RecordReader(database).read(given_already)) {
    if (!line.record || !kernels.contains(line.record->record_key)) continue;
    const auto* trial = std::get_if<TrialRecord>(&line.record->body);
    if (trial != nullptr && trial->status == TrialStatus::Timed) {
      history.trials.push_back(trial->relative);
    }
    const auto* schedule = std::get_if<ScheduleRecord>(&line.record->body);
    if (schedule == nullptr || !schedule->relative) continue;
    auto& [share, relative] = kernels.at(line.record->record_key);
    model += share * (*schedule->relative - std::exchange(relative, *schedule->relative));
    history.gains.push_back({history.trials.size(), model});
  }
  return history;
}

}  // namespace tilewright
