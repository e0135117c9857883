// A schedule in a few characters.
#pragma once

#include <string>

#include "ir/stmt.h"

namespace tilewright {

/// The unrolled and vectorized loops around the statement that runs most often, from the outside
/// in: "7x4x16v". "scalar" if there are none.
std::string tile_text(const Function& loops);

}  // namespace tilewright
