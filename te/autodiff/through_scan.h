// The gradient of a scan is a scan that runs the other way.
//
//   forward    state[t] = f(state[t - 1], w)
//   backward   total[t] = d_state[t] + back[t + 1]      back[t] = total[t] * df/dstate
//              d_w = sum[t](total[t] * df/dw)
//
// It has a state for each carry of the forward scan. The forward steps keep only their states. With
// all the states at hand, the rest of every step is computed again at once, as ordinary stages.
#pragma once

#include <vector>

#include <unordered_map>
#include "te/recurrence.h"

namespace tilewright::autodiff {

/// The tensors from outside that a recurrence reads.
std::vector<Buffer> operands_of(const Program& program, const Recurrence& recurrence);

/// Given the `gradients` of some of the scan's results, returns its share in that of each of
/// `wanted`, which are among its operands. The stages that they need are appended to `stages`.
std::vector<Buffer> through_scan(const Program& program, const Recurrence& recurrence,
                                 const std::unordered_map<Buffer, Buffer>& gradients,
                                 const std::vector<Buffer>& wanted, std::vector<Stage>& stages);

}  // namespace tilewright::autodiff
