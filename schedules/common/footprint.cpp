#include "schedules/common/footprint.h"

#include <algorithm>
#include <cmath>

namespace tilewright {
namespace {

/// The share of a cache that data can fill before it starts to evict itself.
constexpr double kUsableCache = 0.6;

/// The largest minus the smallest value of `index`.
double width_of(const Index& index, const TripsOf& steps) {
  double width = 0;
  for (const auto& [coefficient, atom] : index.terms()) {
    double part = static_cast<double>(atom->bounds.high) - static_cast<double>(atom->bounds.low);
    if (const auto var = Var::from(atom)) {
      part = steps(*var) - 1;
    } else if (const auto* binary = std::get_if<atoms::Binary>(&atom->kind)) {
      double inner = width_of(binary->a, steps);
      if (binary->function == atoms::Function::Quotient) {
        inner = std::floor(inner / static_cast<double>(std::max<int64_t>(binary->b.offset(), 1)));
      } else {
        inner += width_of(binary->b, steps);
      }
      part = std::min(part, inner);
    }
    width += part * static_cast<double>(std::abs(coefficient));
  }
  return width;
}

}  // namespace

double bytes_touched(const Buffer& buffer, const std::vector<Index>& indices,
                     const TripsOf& steps) {
  double bytes = byte_size(buffer.type());
  for (size_t i = 0; i < indices.size(); ++i) {
    bytes *=
        std::min(width_of(indices[i], steps) + 1, static_cast<double>(estimate(buffer.shape()[i])));
  }
  return bytes;
}

double cache_traffic(const std::vector<LoopLevel>& levels, int64_t cache_bytes) {
  double bytes = levels.front().bytes;
  for (size_t i = 1; i < levels.size(); ++i) {
    const bool fits = levels[i - 1].bytes <= kUsableCache * static_cast<double>(cache_bytes);
    bytes = fits ? levels[i].bytes : bytes * levels[i].trips;
  }
  return bytes;
}

}  // namespace tilewright
