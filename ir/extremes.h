// How large an index can get while some of its axes run.
#pragma once

#include <optional>
#include <vector>

#include "ir/index.h"

namespace tilewright {

/// An index that uses none of the `running` axes, and that `index` never exceeds. None if there is
/// no telling, as when data decides it.
///
///   with i < n:  the highest of min(i + 1, m) is min(n, m), and that of j - i is j
std::optional<Index> highest(const Index& index, const std::vector<Var>& running);

}  // namespace tilewright
