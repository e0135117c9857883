// How far the bytes of an operand can range.
#pragma once

#include "te/stage.h"

namespace tilewright {

/// That of the elements of `known`, or without it of all values of `type`.
Interval level_range(DType type, const Constant* known);

/// Whether any two products of such levels add up to an i16, as Op::DotSmall needs.
bool are_small(const Interval& first, const Interval& second);

}  // namespace tilewright
