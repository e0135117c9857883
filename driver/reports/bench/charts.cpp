#include "driver/reports/bench/charts.h"

#include <cmath>

#include "driver/reports/bench/plot.h"
#include "driver/reports/phrases.h"

namespace tilewright::html {
namespace {

using namespace phrases;

constexpr const char* kNoRecords =
    "No tuning record applies. Run tilewright tune, and give its file to bench with --db.";

Markup figure(const std::string& heading, const std::string& caption, const Plot* plot = nullptr) {
  return Markup("<section><h2>{}</h2><p>{}</p>{}</section>\n", heading, caption,
                plot != nullptr ? plot->svg(heading) : Markup());
}

std::string tip(const BenchResult& result, size_t kernel, const std::string& figures) {
  return fmt::format("kernel {}: {}\n{}", kernel, figures, nodes_text(result.kernels[kernel]));
}

/// With room for a few bars even if there is one, so that it is not as wide as the chart.
Axis kernel_axis(const BenchResult& result) {
  return {"kernel, in running order", -0.6,
          std::max(static_cast<double>(result.figures.size()), 5.0) - 0.4};
}

}  // namespace

Markup roofline_chart(const BenchResult& result) {
  const double f32_peak = result.roofline.operations_per_second / 1e9;
  double peak = f32_peak;
  for (const KernelFigures& each : result.figures) peak = std::max(peak, each.peak / 1e9);
  std::map<size_t, Point> points;
  Axis x{"operations per byte", 0.1, 100, true};
  Axis y{"GFLOP/s", peak / 500, 2 * peak, true};
  for (size_t i = 0; i < result.figures.size(); ++i) {
    const double operations = result.kernels[i].operations;
    const Point point{ratio(operations, result.figures[i].bytes),
                      ratio(operations, result.figures[i].timing.median) / 1e9};
    if (point.x == 0 || point.y == 0) continue;
    points[i] = point;
    x.low = std::min(x.low, point.x / 2);
    x.high = std::max(x.high, point.x * 2);
    y.low = std::min(y.low, point.y / 2);
    y.high = std::max(y.high, point.y * 2);
  }
  Plot plot(x, y);
  for (const Roofline::Level& level : result.roofline.levels) {
    const double bandwidth = level.bytes_per_second / 1e9;
    const double start = std::max(x.low, y.low / bandwidth);
    const double end = std::min(x.high, peak / bandwidth);
    plot.line({{start, start * bandwidth}, {end, end * bandwidth}, {x.high, end * bandwidth}},
              "roof");
    plot.label({start, start * bandwidth}, fmt::format("{} {:.0f} GB/s", level.name, bandwidth));
  }
  plot.label({x.high, peak}, fmt::format("{:.0f} GFLOP/s", peak));
  if (peak > f32_peak) {
    const double start =
        std::max(x.low, f32_peak * 1e9 / result.roofline.levels.front().bytes_per_second);
    plot.line({{start, f32_peak}, {x.high, f32_peak}}, "roof");
    plot.label({x.high, f32_peak}, fmt::format("{:.0f} in f32", f32_peak));
  }
  const double total = result.summed_seconds();
  for (const auto& [i, point] : points) {
    const double share = ratio(result.figures[i].timing.median, total);
    plot.kernel_dot(i, point, std::min(2 + (20 * std::sqrt(share)), 10.0),
                    tip(result, i, share_text(result.figures[i].roofline_share) + " of its roof"));
  }
  return figure("Roofline",
                "Limits measured on this machine. A larger dot takes more of the time. Kernels "
                "that only move data are left out.",
                &plot);
}

Markup time_chart(const BenchResult& result) {
  double longest = 0;
  for (const KernelFigures& each : result.figures) longest = std::max(longest, each.timing.median);
  const double unit = longest < 1e-3 ? 1e-6 : 1e-3;
  Plot plot(kernel_axis(result), {longest < 1e-3 ? "us" : "ms", 0, 1.05 * longest / unit});
  for (size_t i = 0; i < result.figures.size(); ++i) {
    const double seconds = result.figures[i].timing.median;
    const std::string text = tip(result, i, time_text(seconds));
    plot.kernel_bar(i, seconds / unit, "pale", text);
    plot.kernel_bar(i, seconds * std::min(result.figures[i].roofline_share, 1.0) / unit, "bar",
                    text);
  }
  return figure("Time per kernel",
                fmt::format("They add up to {}, and a whole run takes {}. The dark part is the "
                            "least that the roofline allows.",
                            time_text(result.summed_seconds()), time_text(result.timing.median)),
                &plot);
}

Markup gain_chart(const BenchResult& result) {
  constexpr const char* kHeading = "Tuned against default";
  if (!result.untuned) return figure(kHeading, kNoRecords);
  const auto gains = map_each(result.figures, [](const KernelFigures& figures) {
    return ratio(figures.default_seconds.value_or(0), figures.timing.median);
  });
  const Axis kernels = kernel_axis(result);
  Plot plot(kernels,
            {"default time over tuned time", 0, 1.05 * std::max(std::ranges::max(gains), 1.0)});
  for (size_t i = 0; i < gains.size(); ++i) {
    plot.kernel_bar(i, gains[i], gains[i] < 1 ? "loss" : "bar",
                    tip(result, i, fmt::format("{:.2f}x", gains[i])));
  }
  plot.line({{kernels.low, 1}, {kernels.high, 1}}, "roof");
  return figure(kHeading,
                fmt::format("Timed in turns. The model takes {} untuned and {} tuned: {:.2f}x. An "
                            "orange kernel was slower than its default.",
                            time_text(result.untuned->median), time_text(result.timing.median),
                            ratio(result.untuned->median, result.timing.median)),
                &plot);
}

Markup progress_chart(const BenchResult& result) {
  constexpr const char* kHeading = "Tuning progress";
  constexpr size_t kMostDots = 2000;
  constexpr double kSlowestShown = 1.5;
  const auto& [trials, gains] = result.history;
  if (!result.untuned) return figure(kHeading, kNoRecords);
  if (trials.empty()) return figure(kHeading, "The database keeps no trials of these kernels.");
  const auto count = static_cast<double>(trials.size());
  const double fastest = std::clamp(std::ranges::min(trials), 0.0, 0.8);
  Plot plot({"trials", 0, count}, {"time over the default's", 0.95 * fastest, kSlowestShown});
  for (size_t i = 0; i < trials.size(); i += 1 + (trials.size() / kMostDots)) {
    if (trials[i] < kSlowestShown) plot.dot({static_cast<double>(i), trials[i]}, 1.5, "trial");
  }
  std::vector<Point> steps = {{0, 1}};
  for (const auto& [after_trials, relative] : gains) {
    const auto at = static_cast<double>(after_trials);
    append(steps, std::vector<Point>{{at, steps.back().y}, {at, relative}});
  }
  steps.push_back({count, steps.back().y});
  plot.line(steps, "best");
  return figure(kHeading,
                fmt::format("From the database. A dot is one of {}; the slowest are off the chart. "
                            "The line is the model with the winners so far.",
                            count_of(trials.size(), "trial")),
                &plot);
}

Markup size_chart(const BenchResult& result) {
  if (result.samples.empty()) return {};
  std::vector<std::string> names;
  std::vector<Point> points = map_each(result.samples, [](const SampleFigures& sample) {
    return Point{1, std::max(sample.timing.median, 1e-9) * 1e3};
  });
  for (size_t i = 0; i < result.samples.front().sizes.size(); ++i) {
    const auto value = [&](const SampleFigures& sample) { return sample.sizes[i].value; };
    const auto [least, most] = std::ranges::minmax(map_each(result.samples, value));
    if (least == most) continue;
    names.push_back(result.samples.front().sizes[i].name);
    for (size_t j = 0; j < points.size(); ++j)
      points[j].x *= static_cast<double>(value(result.samples[j]));
  }
  const auto [fastest, slowest] = std::ranges::minmax(points, {}, &Point::y);
  Plot plot({join(names, " times "), points.front().x / 2, points.back().x * 2, true},
            {"milliseconds", fastest.y / 2, slowest.y * 2, true});
  plot.line(points, "best");
  for (size_t i = 0; i < points.size(); ++i) {
    plot.dot(points[i], 3, "trial");
    plot.label(points[i], time_text(result.samples[i].timing.median));
  }
  return figure("Time against size",
                "One library, called at each sample. The other charts are of the largest.", &plot);
}

}  // namespace tilewright::html
