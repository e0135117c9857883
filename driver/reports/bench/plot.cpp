#include "driver/reports/bench/plot.h"

#include <algorithm>
#include <cmath>

namespace tilewright::html {
namespace {

constexpr double kWidth = 560;
constexpr double kHeight = 300;
constexpr double kLeft = 54;
constexpr double kRight = kWidth - 16;
constexpr double kTop = 10;
constexpr double kBottom = kHeight - 42;

/// Widened, if it would be empty.
Axis usable(Axis axis) {
  if (!(axis.high > axis.low)) axis.high = axis.is_logarithmic ? 10 * axis.low : axis.low + 1;
  return axis;
}

}  // namespace

double Axis::place(double value) const {
  value = std::clamp(value, low, high);
  return is_logarithmic ? std::log(value / low) / std::log(high / low)
                        : (value - low) / (high - low);
}

std::vector<double> Axis::ticks() const {
  std::vector<double> ticks;
  if (is_logarithmic) {
    for (auto power = std::lround(std::ceil(std::log10(low))); std::pow(10, power) <= high;
         ++power) {
      ticks.push_back(std::pow(10, power));
    }
    return ticks;
  }
  constexpr double kMostTicks = 7;
  double step = std::pow(10, std::floor(std::log10((high - low) / kMostTicks)));
  for (const double factor : {2.0, 2.5, 2.0}) {
    if ((high - low) / step > kMostTicks) step *= factor;
  }
  const double first = std::ceil(low / step);
  for (int i = 0; (first + i) * step <= high; ++i) ticks.push_back((first + i) * step);
  return ticks;
}

Plot::Plot(Axis x, Axis y) : x_(usable(std::move(x))), y_(usable(std::move(y))) {}

Point Plot::pixel(Point point) const {
  return {std::lerp(kLeft, kRight, x_.place(point.x)), std::lerp(kBottom, kTop, y_.place(point.y))};
}

void Plot::line(const std::vector<Point>& points, const std::string& style) {
  Markup corners;
  for (const Point& point : points)
    corners += Markup("{:.1f},{:.1f} ", pixel(point).x, pixel(point).y);
  marks_ += Markup(R"(<polyline class="{}" points="{}"/>)", style, corners);
}

void Plot::label(Point at, const std::string& text) {
  const auto [x, y] = pixel(at);
  const bool is_at_right = x > kWidth / 2;
  marks_ += Markup(R"(<text class="note" x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)",
                   x + (is_at_right ? -4 : 4), y - 5, is_at_right ? "end" : "start", text);
}

void Plot::dot(Point at, double radius, const std::string& style) {
  const auto [x, y] = pixel(at);
  marks_ +=
      Markup(R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="{:.1f}"/>)", style, x, y, radius);
}

void Plot::kernel_dot(size_t kernel, Point at, double radius, const std::string& tip) {
  marks_ += Markup(R"(<a href="#kernel-{}"><title>{}</title>)", kernel, tip);
  dot(at, radius, "kernel");
  marks_ += Markup("</a>\n");
}

void Plot::kernel_bar(size_t kernel, double value, const std::string& style,
                      const std::string& tip) {
  const auto middle = static_cast<double>(kernel);
  const Point top_left = pixel({middle - 0.4, value});
  const Point bottom_right = pixel({middle + 0.4, 0});
  marks_ += Markup(R"(<a href="#kernel-{}"><title>{}</title>)"
                   R"(<rect class="{}" x="{:.2f}" y="{:.1f}" width="{:.2f}" height="{:.1f}"/></a>)"
                   "\n",
                   kernel, tip, style, top_left.x, top_left.y, bottom_right.x - top_left.x,
                   bottom_right.y - top_left.y);
}

Markup Plot::svg(const std::string& title) const {
  Markup frame;
  for (const double tick : y_.ticks()) {
    frame += Markup(R"(<path class="grid" d="M{0} {2:.1f}H{1}"/>)"
                    R"(<text x="{3}" y="{2:.1f}" dy="4" text-anchor="end">{4:.6g}</text>)",
                    kLeft, kRight, pixel({x_.low, tick}).y, kLeft - 6, tick + 0.0);
  }
  for (const double tick : x_.ticks()) {
    frame += Markup(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{:.6g}</text>)",
                    pixel({tick, y_.low}).x, kBottom + 16, tick + 0.0);
  }
  frame += Markup(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)", (kLeft + kRight) / 2,
                  kHeight - 6, x_.label);
  frame += Markup(
      R"svg(<text transform="translate(12 {}) rotate(-90)" text-anchor="middle">{}</text>)svg",
      (kTop + kBottom) / 2, y_.label);
  return Markup(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}{}</svg>)", kWidth,
                kHeight, title, frame, marks_);
}

}  // namespace tilewright::html
