// Arrays to run a model on.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace tilewright {

std::vector<std::string> names_of(const std::vector<Port>& ports);

/// What an input gets that has no file.
enum class MissingInput : uint8_t { IsRefused, IsRandom };

/// One array for each port, from `files` by the ports' names. Random ones have `sizes`, or those
/// that the files imply, and else the estimates.
std::vector<Array> read_inputs(const std::vector<Port>& ports,
                               const std::map<std::string, std::filesystem::path>& files,
                               MissingInput missing, SizeValues sizes = {});

}  // namespace tilewright
