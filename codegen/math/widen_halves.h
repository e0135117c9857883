// Removes arithmetic on 16-bit floats, so that a back end can treat them as opaque 16-bit integers.
//
//   a[i] + b[i]   =>   bitcast<f16>(narrow(widen(bitcast<u16>(a[i])) + widen(bitcast<u16>(b[i]))))
//
// `widen` and `narrow` are written in integer and f32 arithmetic, and round to nearest even.
#pragma once

#include "ir/expr.h"

namespace tilewright {

/// A rule for a Rewriter. Afterwards a value of a 16-bit float type is a load, a literal or a
/// bitcast from u16, and is only stored or bitcast to u16.
Expr widen_halves(const Expr& node);
/// The same for a processor that converts to and from f32 itself: those casts stay.
Expr widen_halves_by_casts(const Expr& node);

}  // namespace tilewright
