// Compiles a test's graph, and checks it against the interpreter.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "codegen/library/compiled_model.h"
#include "frontends/model.h"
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

/// The model that the text of a kernel file defines.
Model kernel_file(const std::string& text, const ImportOptions& options = {});
/// The symbolic sizes of `graph`, given by name.
SizeValues named_sizes(const Graph& graph, const std::map<std::string, int64_t>& values);

/// Runs it for each vector width that this machine has. The plan is that for 256 bits.
Plan checked_build(const Graph& graph, const Trial& trial = {});

/// Only compiles it, for this machine.
CompiledModel host_build(const Graph& graph, const Trial& trial = {});

}  // namespace tilewright
