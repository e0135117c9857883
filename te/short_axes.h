// The axes of a map that are best unrolled whole, such as the channels of a pixel or the legs of a
// butterfly.
//
//   rgb[y, x, c: 3] = select(c == 0, red, select(c == 1, green, blue))
#pragma once

#include <vector>

#include "te/stage.h"

namespace tilewright {

/// The short axes by which a map picks one of several expressions. Unrolling them removes the
/// selects, and lets the cases share their work.
std::vector<size_t> selecting_axes(const Stage& stage);

/// Whether the last axis of a row-major stage is too short to fill a vector, and follows a long
/// one.
bool has_interleaved_axis(const Stage& stage);

/// Both kinds, for a map.
std::vector<size_t> short_axes(const Stage& stage);

/// Whether there are selecting axes, and so much work in their cases that they must be unrolled.
bool has_costly_cases(const Stage& stage);

/// Each point of some axes of `stage`, whose extents are constant.
std::vector<Substitution> cases_along(const Stage& stage, const std::vector<size_t>& axes);

}  // namespace tilewright
