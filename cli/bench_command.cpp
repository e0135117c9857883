#include "cli/bench_command.h"

#include <array>

#include "cli/output.h"
#include "driver/reports/bench/json.h"
#include "driver/reports/bench/page.h"
#include "driver/reports/reports.h"
#include "ir/support.h"

namespace tilewright {

void bench(const Request& request) {
  const BenchFiles& files = request.bench;
  const ModelOptions& options = request.model;
  std::optional<Baseline> baseline;
  if (!files.baseline.empty()) baseline = read_baseline(files.baseline);
  // Opened first, so that a wrong path does not cost a measurement.
  std::vector<std::filesystem::path> kept = {options.model, options.database};
  for (const auto& [name, file] : options.measured_inputs) kept.push_back(file);
  OutputFile json("--json", files.json, kept);
  append(kept, std::array{files.baseline, files.json});
  OutputFile page("--report", files.report, kept);

  const BenchResult result =
      bench_model(options, BenchOptions{request.seconds, json.is_wanted() || page.is_wanted()});
  warn(result.build.warnings);
  std::string text = report(result);
  std::optional<BenchComparison> comparison;
  if (baseline) {
    comparison = compare_benchmarks(*baseline, as_baseline(result));
    warn(comparison->warnings);
    text += "\n" + report(*comparison, result);
  }
  const bool has_failed = comparison && files.most_slowdown &&
                          comparison->model.is_beyond_noise() &&
                          comparison->model.share() > *files.most_slowdown;

  // A second try must not pass because the first has replaced its baseline.
  const bool keeps_baseline = has_failed && is_same_file(files.json, files.baseline);
  if (json.is_wanted() && !keeps_baseline) json.write(to_json(result), result.build.sources);
  if (page.is_wanted())
    page.write(to_html(result, comparison ? &*comparison : nullptr), result.build.sources);
  json.commit();
  page.commit();
  if (files.json != "-" && files.report != "-") print(text);
  if (has_failed) {
    refuse("{} is {} than in {}, and --max-slowdown allows {:g}%", options.model.string(),
           comparison->model.describe(), files.baseline.string(), 100 * *files.most_slowdown);
  }
}

}  // namespace tilewright
