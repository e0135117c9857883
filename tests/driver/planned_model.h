// Compiles a test's graph, and checks it against the interpreter.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "codegen/library/compiled_model.h"
#include "tests/graph/model.h"

namespace tilewright {

struct Trial {
  /// By topic, the option to take wherever it is offered.
  std::map<std::string, std::string> config = {};
  /// The stages that a user schedule would name.
  std::set<std::string> pinned = {};
  SizeValues sizes = {};
  /// Gives each kernel a random point of its space.
  std::optional<uint64_t> seed = {};
};

/// Runs it for each vector width that this machine has. The plan is that for 256 bits.
Plan checked_build(const Graph& graph, const Trial& trial = {});

/// Only compiles it, for this machine.
CompiledModel host_build(const Graph& graph, const Trial& trial = {});

}  // namespace tilewright
