// Keeps the last steps of a scan in registers, so that a step does not wait for a store and a load.
//
//   for t in T:                                   allocate h_before: f32[16]
//     vectorized d in 16:                   =>    for t in T:
//       h[t, d] = h[t - 1, d] + x[t, d]             vectorized d in 16:
//                                                     h[t, d], h_before[d] = h_before[d] + x[t, d]
#pragma once

#include <optional>
#include <vector>

#include "schedules/nest.h"

namespace tilewright {

struct CarriedState {
  /// The position of the nest's outermost loop over steps. The registers live around it.
  size_t first_loop;
  std::vector<Buffer> registers;
  /// Sets them to zero, which no step reads.
  Stmt start;
  /// The nest's values, which now read the registers.
  std::vector<Expr> values;
  /// What each step writes to them.
  std::vector<Write> writes;
};

/// Nothing unless `nest` is a scan with only a register tile inside its steps.
std::optional<CarriedState> carry_in_registers(const Nest& nest);

}  // namespace tilewright
