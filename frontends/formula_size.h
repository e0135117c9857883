// A few nodes can square the formula of a symbolic size again and again. Importers measure formulas
// to stop before the algebra takes forever.
#pragma once

#include <cstdint>

#include "ir/index.h"

namespace tilewright {

/// Whether `index`, written out, has more than `limit` symbols and operations. Takes at most that
/// many steps.
bool is_longer_than(const Index& index, int64_t limit);

}  // namespace tilewright
