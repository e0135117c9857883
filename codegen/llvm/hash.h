// A cryptographic hash that keeps up with memory.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tilewright {

/// BLAKE3 of the parts and their lengths, as 64 hexadecimal digits.
std::string strong_hash(const std::vector<std::string_view>& parts);

}  // namespace tilewright
