// The shapes of the inputs: what a model declares, completed by --dim, --shape and --sample.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "frontends/model.h"

namespace tilewright {

/// A number, or the name of a symbolic size. An empty name leaves the size open on its own.
using DeclaredSize = std::variant<int64_t, std::string>;
/// There is no shape if not even the rank is declared.
using DeclaredShape = std::optional<std::vector<DeclaredSize>>;

/// "[batch, 3, ?]"
std::string to_string(const DeclaredShape& shape);

struct DeclaredInput {
  std::string name;
  DeclaredShape shape;
};

/// The sets of sizes that --sample gives, the largest first. That one gives the symbols their
/// estimates. Lists of one length go together, value by value, and lists of different lengths are
/// combined in every way.
std::vector<std::map<std::string, int64_t>> sample_sets(const ImportOptions& options);

/// One shape per input. Sizes of the same name share a symbol; an unnamed one is called INPUT_AXIS.
/// One that is named as the sum of others is that sum.
std::vector<Shape> resolve_input_shapes(std::vector<DeclaredInput> inputs,
                                        const ImportOptions& options);

/// By name, the nearest value that the model allows for each size whose estimate it does not.
std::map<std::string, int64_t> allowed_estimates(const Graph& graph);

}  // namespace tilewright
