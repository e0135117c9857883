// Makes a kernel's loops skip the parts of its result in which a mask wants no element.
//
//   for each tile:                    for each tile:
//     compute the tile          =>      wanted = 0; for each element: wanted |= mask[element]
//     store the tile                    if wanted: compute the tile; store the tile
#pragma once

#include "ir/stmt.h"
#include "te/layout.h"

namespace tilewright {

/// `body` stores each element of `result`, which has the physical shape for `layout`, at indices
/// that no data decides. `mask` is a row-major tensor of u8 that broadcasts to the logical shape.
/// An element that is not wanted either keeps its value, or is computed with its neighbours.
Stmt skip_unwanted(const Stmt& body, const Buffer& result, const Layout& layout,
                   const Buffer& mask);

}  // namespace tilewright
