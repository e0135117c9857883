// Which nodes of a frozen graph to import.
#pragma once

#include <string>
#include <vector>

#include "frontends/tensorflow/graph_file.h"

namespace tilewright::tensorflow {

/// The results that nothing reads and that depend on an input, in the file's order. A graph
/// declares no outputs, so these stand in.
std::vector<std::string> find_sinks(const GraphFile& file);

/// The nodes whose values `outputs` need, each after its producers.
///
/// A control input only orders side effects, so what is reached through one alone is left out. A
/// Switch on a constant and its Merge become identities, and the branch not taken is left out too.
/// The placeholders that `options` set count as constants. A PlaceholderWithDefault becomes a
/// Placeholder if they set it or give its shape. Each node learns its region.
std::vector<FileNode> select_nodes(std::vector<FileNode> nodes,
                                   const std::vector<std::string>& outputs,
                                   const ImportOptions& options);

}  // namespace tilewright::tensorflow
