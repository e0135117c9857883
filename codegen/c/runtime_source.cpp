#include "codegen/c/runtime_source.h"

#include <algorithm>
#include <array>
#include <sstream>

// codegen/CMakeLists.txt makes these from runtime/.
extern "C" {
extern const char* const tilewright_runtime_source;
extern const size_t tilewright_runtime_source_size;
}

namespace tilewright::c {
namespace {

/// The runtime is formatted, so only a declaration starts in the first column.
bool declares_external_function(const std::string& line) {
  constexpr std::array kOthers{"static ", "typedef ", "enum ", "struct "};
  const bool starts_with_type = !line.empty() && line.front() >= 'a' && line.front() <= 'z';
  return starts_with_type && line.find('(') != std::string::npos &&
         std::ranges::none_of(kOthers, [&](const char* word) { return line.starts_with(word); });
}

}  // namespace

std::string runtime_source() {
  std::istringstream lines(std::string(tilewright_runtime_source, tilewright_runtime_source_size));
  std::string text;
  bool is_for_cpp = false;
  for (std::string line; std::getline(lines, line);) {
    if (is_for_cpp || line == "#ifdef __cplusplus") {
      is_for_cpp = line != "#endif";
      continue;
    }
    if (line.starts_with("#include \"") || (line.empty() && text.ends_with("\n\n"))) continue;
    text += (declares_external_function(line) ? "static " : "") + line + "\n";
  }
  return text;
}

}  // namespace tilewright::c
