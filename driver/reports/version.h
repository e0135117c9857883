#pragma once

#include <string>

namespace tilewright {

/// Tilewright's version, as in "0.1.0".
std::string version();

}  // namespace tilewright
