// A chart with two axes, as inline SVG. The page's style sheet gives the classes their look.
#pragma once

#include <string>
#include <vector>

#include "driver/reports/bench/markup.h"

namespace tilewright::html {

struct Axis {
  std::string label;
  double low = 0;
  double high = 1;
  bool is_logarithmic = false;

  /// From 0 to 1. A value outside the axis lies at its end.
  [[nodiscard]] double place(double value) const;
  [[nodiscard]] std::vector<double> ticks() const;
};

struct Point {
  double x = 0;
  double y = 0;
};

class Plot {
 public:
  Plot(Axis x, Axis y);

  void line(const std::vector<Point>& points, const std::string& style);
  void label(Point at, const std::string& text);
  void dot(Point at, double radius, const std::string& style);
  /// These two lead to the kernel's section, and show `tip` under the pointer.
  void kernel_dot(size_t kernel, Point at, double radius, const std::string& tip);
  void kernel_bar(size_t kernel, double value, const std::string& style, const std::string& tip);

  [[nodiscard]] Markup svg(const std::string& title) const;

 private:
  [[nodiscard]] Point pixel(Point point) const;

  Axis x_;
  Axis y_;
  Markup marks_;
};

}  // namespace tilewright::html
