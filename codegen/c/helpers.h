// The small C functions that stand in where an operator of C would be undefined, or would mean
// something else: wrapping integers, division, shifts, saturating casts, NaN and 16-bit floats.
#pragma once

#include <string>
#include <string_view>

namespace tilewright::c {

/// The definitions of those that `source` calls, and no others: compilers warn of unused ones.
std::string helpers_for(std::string_view source);

}  // namespace tilewright::c
