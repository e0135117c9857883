// Reductions and scans with several results.
//
//   let best[i] = argmax[k](x[i, k], k).0
//   let place[i] = argmax[k](x[i, k], k).1
//
// Each result is a stage that holds the whole definition and picks one member of its tuple, so a
// pass may treat it like any other stage. Results whose definitions are still the same when the
// kernel is scheduled are computed by one loop nest.
#pragma once

#include <cstddef>
#include <vector>

#include "te/stage.h"

namespace tilewright {

/// The member of its definition's tuple that `stage` holds, or 0 if there is no tuple.
size_t tuple_member(const Stage& stage);

/// For each stage, the position of the first result of its tuple. For most that is their own.
std::vector<size_t> first_results(const std::vector<Stage>& stages);

}  // namespace tilewright
