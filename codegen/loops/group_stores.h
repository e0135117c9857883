// Joins neighbouring vector stores of long expressions, such as the copies of an unrolled `exp`,
// into one store with several writes, whose instructions a back end then interleaves.
//
// Each operation of such an expression waits for the one before it, and a core does not look far
// enough ahead to find the next copy by itself.
#pragma once

#include "ir/stmt.h"

namespace tilewright {

Stmt group_stores(const Stmt& stmt);

}  // namespace tilewright
