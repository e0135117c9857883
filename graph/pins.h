// What a written schedule counts on, and so the graph passes must respect. Stages go by name.
#pragma once

#include <map>
#include <set>
#include <string>

#include "te/layout.h"

namespace tilewright {

struct Pins {
  /// Stages that must not be merged into their readers.
  std::set<std::string> stages;
  /// Stages whose layout is decided already.
  std::map<std::string, Layout> layouts;
};

}  // namespace tilewright
