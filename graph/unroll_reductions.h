// Writes a short reduction out as a map, such as a stencil's window or a sum over three channels.
//
//   blur[y, x] = sum[s: 3](taps[s] * p[y, x + s])
//     =>
//   blur[y, x] = p[y, x] + 2 * p[y, x + 1] + p[y, x + 2]
//
// Constant weights become literals. As a map, the stage can be inlined, share its reads with its
// neighbours, and be computed in narrow integers. The layers of a network keep their loops.
#pragma once

#include <optional>

#include "graph/pass_options.h"

namespace tilewright {

void unroll_reductions(Graph& graph, const PassOptions& options);

/// An element of `stage`, if that is a reduction of one value over at most so many terms.
std::optional<Expr> unrolled_value(const Stage& stage, int64_t most_terms);

}  // namespace tilewright
