// One refusal for all the nodes that cannot be imported, so that a user learns of them at once.
#pragma once

#include <string_view>
#include <vector>

#include "frontends/model.h"

namespace tilewright {

/// Sorted by operator type. The nodes of a type keep their order.
std::vector<UnsupportedOperator> group_by_operator(const std::vector<Node>& nodes);

/// Names each type with its first few nodes. `page` is the one that lists what is supported.
void refuse_if_any(const std::vector<UnsupportedOperator>& unsupported, std::string_view page,
                   const std::string& advice);

}  // namespace tilewright
