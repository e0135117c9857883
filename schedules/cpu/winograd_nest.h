// The schedule of a kernel that uses Winograd's method; see graph/apply_winograd.h. Its stages have
// a few short axes, then the tile, then the channel or the filter.
//
//   parallel over blocks of tiles, and perhaps parts of the filters:
//     for each vector of channels, and tile:     the input transforms, in registers
//     for each panel of filters:
//       for each point:                          the contraction, an ordinary tiled nest
//       for each vector of the panel, and tile:  the output transforms, and the epilogue
//
// So the transformed tensors exist only for one block, and stay in the second-level cache.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/target.h"
#include "schedules/choices.h"
#include "schedules/schedule.h"

namespace tilewright {

/// Names of stages, in order. Each is read by the next alone.
struct WinogradStages {
  /// What the first transform reads. Other stages may read it too.
  std::string source;
  std::vector<std::string> before;
  std::string product;
  std::vector<std::string> after;

  /// The stages that must not be inlined.
  [[nodiscard]] std::set<std::string> stored() const;
};

std::optional<WinogradStages> find_winograd_stages(const Schedule& schedule);

/// Schedules the kernel's result and all of `chain` but its source. Returns the stages that are
/// done: none if the result does not read the chain tile by tile.
std::set<std::string> build_winograd_nest(Schedule& schedule, const WinogradStages& chain,
                                          const Target& target, Choices& choices);

}  // namespace tilewright
