// The schedules of streaming attention. With many queries, they lie in the lanes. The keys and the
// values are then read in place, one number at a time, and the softmax never works across lanes:
//
//   parallel over heads, and some vectors of queries:
//     transpose the queries
//     for each block of keys that they may see:
//       the scores, in register tiles; their peaks, powers and sums
//       for each tile of features: mix the values in registers, and merge
//     divide, and transpose back
//
// With few queries, as in a decoding step, the features lie in the lanes, and the threads share the
// keys out. Heads that have the same keys go through them together:
//
//   parallel over groups of heads, stretches of keys, and queries:
//     for each block of the stretch: the same stages, for all the heads of the group
//   parallel over heads and queries: merge the stretches, and divide
#pragma once

#include "ir/target.h"
#include "schedules/choices.h"
#include "schedules/common/attention_stages.h"

namespace tilewright {

/// Schedules the whole kernel.
void build_attention_nest(Schedule& schedule, const AttentionStages& stages, const Target& target,
                          Choices& choices);

}  // namespace tilewright
