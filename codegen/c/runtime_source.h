// runtime/ as the first part of a C file.
#pragma once

#include <string>

namespace tilewright::c {

/// Its files in order, without their includes of each other. Every function is static, and every
/// name starts with `tw_` or `TW_`.
std::string runtime_source();

}  // namespace tilewright::c
