// The stages that make up one step of a scan.
//
//   let previous[t, j] = carry(0)                     // state[t - 1, j], or 0 where t is 0
//   let mixed[t, j] = sum[k](previous[t, k] * r[j, k])
//   let state[t, j] = scan[t](tanh(mixed[t, j] + x[t, j]))
//
// They are ordinary stages with the step as one more axis, so graph passes and schedules treat them
// like any others. Each reads the rest only at its own step, and nothing else reads them. A scan
// with several states has a carry and a result for each state that is read; see te/tuples.h.
#pragma once

#include <vector>

#include "te/stage.h"

namespace tilewright {

/// Positions in a program, in order: a scan's carries, what depends on them, and last its results.
using Recurrence = std::vector<size_t>;

/// One for each scan. Refuses steps that are nested, or that are read from outside.
std::vector<Recurrence> find_recurrences(const Program& program);
/// For each stage, whether it belongs to one of those.
std::vector<bool> find_stages_in_scans(const Program& program);

/// Refuses the scan that ends `program` if its step looks at other steps. Returns its free axes.
std::vector<size_t> check_last_scan(const Program& program);

/// `carry` as a map that reads `scan`, a later stage. That is sound only while the steps run in
/// turn.
Stage close_loop(const Stage& carry, const Stage& scan);

/// The stages of `recurrence`, with every loop closed. New results follow them for the states that
/// only their carries read.
std::vector<Stage> closed_steps(const Program& program, const Recurrence& recurrence);

/// The position along its step axis at which `scan` ends.
Index last_step(const Scan& scan);

}  // namespace tilewright
