// The register tiles that a tile instruction computes.
#pragma once

#include <vector>

#include "schedules/cpu/register_tile.h"

namespace tilewright {

/// Returns none unless the target has an instruction for the workload's sum, one operand lies in
/// runs along that sum, and the other can be packed.
std::vector<RegisterTile> matrix_tiles(const Workload& work, const Target& target);

}  // namespace tilewright
