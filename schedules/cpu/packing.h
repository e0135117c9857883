// Laying the operands of a contraction out in the order in which its register tile reads them.
#pragma once

#include <string>
#include <vector>

#include "schedules/choices.h"
#include "schedules/cpu/register_tile.h"

namespace tilewright {

/// The stages of one nest, by name.
struct NestStages {
  std::string root;
  std::string anchor;
  /// The one that reads at every term: the anchor, or its sums over blocks.
  std::string innermost;
};

/// Packs constants and computed operands in place. An input gets a copy, which is left for the
/// caller to schedule.
void pack_operands(Schedule& schedule, const Workload& work, const RegisterTile& tile,
                   const NestStages& stages, Choices& choices);

/// The block into which an operand's layout or an instruction cuts a reduced axis, or 1.
int64_t reduction_block(const Workload& work, const RegisterTile& tile, size_t axis);

/// Adds no step if the tensor has that layout already.
void set_layout(Schedule& schedule, const std::string& tensor,
                const std::vector<Layout::Part>& parts);

}  // namespace tilewright
