// Recognising the same kernel under other names.
#pragma once

#include <string>
#include <vector>

#include "schedules/schedule.h"

namespace tilewright {

/// Equal for two kernels exactly when one schedule serves both: it covers structure, types, sizes
/// and layouts, but no name, message or constant's data. Stage i of one is stage i of the other.
std::string kernel_key(const Program& kernel);
/// The same for one computed stage, whatever its layout and those of its operands.
std::string stage_key(const Stage& stage);

/// The same kernel with stages named s0, s1..., axes a0, a1... and sizes n0, n1...
Program anonymous(const Program& kernel);

/// Steps that name stages and axes by position, so that they fit any kernel with the same key.
std::vector<Step> to_portable_steps(const Program& kernel, const std::vector<Step>& steps);
std::vector<Step> from_portable_steps(const Program& kernel, const std::vector<Step>& steps);

}  // namespace tilewright
