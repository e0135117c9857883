// Comparing what a library does with a stored case. `spec` is the case's case.json.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "te/array.h"

namespace tilewright {

/// The "input" or "output" tensors of a data set.
std::vector<Array> read_tensors(const std::filesystem::path& folder, const std::string& kind);

void expect_close(const Array& found, const Array& expected, const nlohmann::json& spec);
void expect_mentions(const std::string& message, const nlohmann::json& spec);

}  // namespace tilewright
