// Removes arithmetic on 16-bit floats, so that a back end can treat them as opaque 16-bit integers.
//
//   a[i] + b[i]   =>   bitcast<f16>(narrow(widen(bitcast<u16>(a[i])) + widen(bitcast<u16>(b[i]))))
//
// `widen` and `narrow` are written in integer and f32 arithmetic, and round to nearest even.
#pragma once

#include "ir/stmt.h"

namespace tilewright {

/// The types that a processor converts to and from f32 itself. Those casts stay.
struct HalfConversions {
  bool f16 = false;
  bool bf16 = false;
};

/// Afterwards a value of a 16-bit float type is a load, a literal, a bitcast from u16 or a `native`
/// cast, and nothing computes on it but those casts.
Function widen_halves(Function function, HalfConversions native);
/// The same as a rule for a Rewriter, with no casts left.
Expr widen_halves(const Expr& node);

}  // namespace tilewright
