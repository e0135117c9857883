#include "driver/commands/bench/spills.h"

#include <regex>
#include <sstream>

#include "codegen/llvm/object.h"

namespace tilewright {

// LLVM's comments mark the header of each loop, and each spill and reload with its size.
SpillCount count_spills(const Function& lowered, const Target& target) {
  static const std::regex header("Inner Loop Header: Depth=([0-9]+)");
  static const std::regex vector_move("(16|32|64)-byte (Folded )?(Spill|Reload)");
  std::pair<int, SpillCount> hottest;
  std::pair<int, SpillCount> current;  // Its depth is 0 outside an innermost loop.
  std::istringstream assembly(compile_kernel(lowered, target, {.assembly = true}).assembly);
  for (std::string line; std::getline(assembly, line);) {
    if (line.starts_with(".L") || line.find("%bb.") != std::string::npos) current = {};
    if (std::smatch found;
        line.find("Header") != std::string::npos && std::regex_search(line, found, header))
      current = {std::stoi(found[1]), {}};
    if (current.first == 0 || !line.starts_with('\t') || line.starts_with("\t.")) continue;
    ++current.second.instructions;
    current.second.moves += std::regex_search(line, vector_move) ? 1 : 0;
    if (std::pair(current.first, current.second.instructions) >
        std::pair(hottest.first, hottest.second.instructions))
      hottest = current;
  }
  return hottest.second;
}

}  // namespace tilewright
