#include "frontends/unsupported_nodes.h"

#include <algorithm>
#include <map>

#include "ir/error.h"

namespace tilewright {

std::vector<UnsupportedOperator> group_by_operator(const std::vector<Node>& nodes) {
  std::map<std::string, std::vector<std::string>> by_type;
  for (const Node& node : nodes) by_type[node.op].push_back(node.name);
  return map_each(by_type,
                  [](const auto& entry) { return UnsupportedOperator{entry.first, entry.second}; });
}

void refuse_if_any(const std::vector<UnsupportedOperator>& unsupported, std::string_view page,
                   const std::string& advice) {
  constexpr size_t kMostShown = 5;
  if (unsupported.empty()) return;
  std::string list;
  for (auto [op, names] : unsupported) {
    const size_t count = names.size();
    names.resize(std::min(count, kMostShown));
    list += fmt::format("\n  {} in {} {}", quote(op), count == 1 ? "node" : "nodes",
                        join(map_each(names, quote)));
    if (count > kMostShown) list += fmt::format(" and {} more", count - kMostShown);
  }
  refuse(
      "these operators are not supported:{}\n{}To compile the part before them, name their inputs "
      "with --output. {} lists what is supported",
      list, advice.empty() ? "" : advice + "\n", page);
}

}  // namespace tilewright
