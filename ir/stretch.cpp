#include "ir/stretch.h"

#include <numeric>
#include <set>

#include "ir/lanes.h"
#include "ir/rewrite.h"

namespace tilewright {

std::optional<Stretch> stretch_of(const Index& offset, DType type, const Var& lane) {
  const Index start = substitute(offset, {{lane, 0}});
  const Index within = offset - start;
  if (within.has_loads() || vars_in(within) != std::vector{lane}) return std::nullopt;
  std::set<int64_t> touched;
  for (int64_t i = 0; i < lane.extent().value(); ++i)
    touched.insert(substitute(within, {{lane, i}}).value());
  const int64_t length = std::ssize(touched);
  if (*touched.begin() != 0 || *touched.rbegin() != length - 1) return std::nullopt;
  int64_t piece = std::gcd(length, run_length(type));
  while (floor_mod(start, piece) != 0) piece /= 2;
  return piece > 1 ? std::optional(Stretch{start, within, length, piece}) : std::nullopt;
}

}  // namespace tilewright
