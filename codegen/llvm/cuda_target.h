// The targets that start with `cuda`.
#pragma once

#include <string>

#include "ir/target.h"

namespace tilewright {

/// `spelling` is `cuda:sm_N` or, for this machine's GPU, `cuda`; then perhaps `+sms=N` and `+tf32`.
/// The host's processor is left to the caller.
Target describe_cuda(const std::string& spelling);

}  // namespace tilewright
