// A few nodes can square the formula of a symbolic size again and again. Importers measure formulas
// to stop before the algebra takes forever.
#pragma once

#include <cstdint>

#include "ir/index.h"

namespace tilewright {

/// The symbols and operations in `index`, written out. It stops counting soon after `limit`.
int64_t formula_size(const Index& index, int64_t limit);

inline bool is_longer_than(const Index& index, int64_t limit) {
  return formula_size(index, limit) > limit;
}

}  // namespace tilewright
