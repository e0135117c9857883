// Moves a kernel forward to where it can first run, if it frees more memory than it takes. A model
// that adds up its layers' results at the end then adds each while it is still in the cache.
//
//   a  b(a)  c(b)  s(a, b)  t(s, c)      =>      a  b(a)  s(a, b)  c(b)  t(s, c)
#pragma once

#include <vector>

#include "graph/fuse_stages.h"

namespace tilewright {

/// `groups` are in an order that can run. That order stays if data decides any size.
std::vector<StageGroup> order_groups(const Program& program, std::vector<StageGroup> groups);

}  // namespace tilewright
