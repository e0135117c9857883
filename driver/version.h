#pragma once

#include <string>

namespace tilewright {

/// Of Tilewright: "0.1.0".
std::string version();

}  // namespace tilewright
