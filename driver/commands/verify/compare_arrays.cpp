#include "driver/commands/verify/compare_arrays.h"

#include <cmath>

#include "ir/error.h"
#include "ir/printer.h"

namespace tilewright {
namespace {

double usual_tolerance(DType type) {
  switch (type) {
    case DType::BF16: return 1e-1;
    case DType::F16: return 2e-2;
    case DType::F64: return 1e-7;
    default: return 1e-3;
  }
}

}  // namespace

Comparison compare_arrays(const Array& found, const Array& expected, const Tolerance& tolerance,
                          const std::vector<int64_t>* positions) {
  if (found.type() != expected.type() || found.dims() != expected.dims()) {
    return {0,
            fmt::format("it is {}, but {} is expected", describe_type(found.type(), found.shape()),
                        describe_type(expected.type(), expected.shape()))};
  }
  const int64_t count = positions != nullptr ? std::ssize(*positions) : found.size();
  const auto position_of = [&](int64_t i) { return positions != nullptr ? (*positions)[i] : i; };
  const bool is_exact = !is_float(found.type());
  double scale = 0;
  for (int64_t i = 0; i < count && !is_exact; ++i) {
    const double magnitude = std::abs(expected.at(position_of(i)).real());
    if (std::isfinite(magnitude)) scale = std::max(scale, magnitude);
  }
  const double relative = tolerance.relative.value_or(usual_tolerance(found.type()));
  const double absolute =
      tolerance.absolute.value_or(std::max(relative / 10, tolerance.rounded_factors) * scale);

  Comparison result;
  const auto agree = [&](const Scalar& got, const Scalar& wanted) {
    if (is_exact && tolerance.step == 0) return got == wanted;
    const double a = got.real();
    const double b = wanted.real();
    if (!std::isfinite(a) || !std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
    result.largest_error = std::max(result.largest_error, std::abs(a - b));
    return std::abs(a - b) <= tolerance.step + (is_exact ? 0 : absolute + (relative * std::abs(b)));
  };
  int64_t wrong = 0;
  int64_t first = 0;
  for (int64_t i = count; i-- > 0;) {
    if (agree(found.at(position_of(i)), expected.at(position_of(i)))) continue;
    ++wrong;
    first = position_of(i);
  }
  if (wrong == 0) return result;
  result.difference =
      fmt::format("{} of {} elements compared differ; at {} it is {}, but {} is expected", wrong,
                  count, to_string(unravel(first, found.shape())), to_string(found.at(first)),
                  to_string(expected.at(first)));
  return result;
}

}  // namespace tilewright
