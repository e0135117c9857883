// How a stage walks through memory. A GPU is fast where neighbouring threads each take 16 bytes of
// the same line.
#pragma once

#include <optional>
#include <vector>

#include "schedules/schedule.h"

namespace tilewright::gpu {

/// The variable that moves `read` to the next element in memory, if one does that alone.
std::optional<Var> contiguous_var(const Schedule& schedule, const Load& read);
/// The read of the largest tensor.
std::optional<Load> main_read(const Stage& stage);
/// Whether `value` is one element, or zero where a test of the indices fails.
bool is_plain_copy(Expr value);
/// What `read` becomes once the plain copies before it, such as padding, have been inlined.
Load original_read(const Schedule& schedule, const Load& read);
/// The stage's own axis whose elements lie together, if any is longer than 1.
std::optional<int> innermost_axis(const Stage& stage);

/// The most neighbours along `axis`, up to `widest`, for which one access serves the main read.
int64_t vector_width(const Schedule& schedule, const Stage& stage, const Var& axis, int64_t widest);
/// The largest power of two up to `widest` that divides `extent`, whatever the sizes are.
int64_t dividing_width(const Index& extent, int64_t widest);

/// If `read` is of a constant that is still free, lays that out so that each of `vars` moves
/// through it faster than those before it.
void pack_constant(Schedule& schedule, const Load& read, const std::vector<Var>& vars);

}  // namespace tilewright::gpu
