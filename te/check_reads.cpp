#include "te/check_reads.h"

#include <algorithm>

#include "ir/checked_index.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "ir/prove.h"
#include "ir/rewrite.h"

namespace tilewright {
namespace {

/// What is loaded, if that is all of `index`, so that its clamps and its range stay in sight.
Expr value_of(const Index& index) { return as_loaded_value(index).value_or(Expr(index)); }

/// Refuses the read if it leaves the tensor at the corner of the iteration space where its index
/// is lowest, or highest. That finds every violation by an unguarded linear index.
void refuse_if_outside(const Load& read, size_t axis, const Expr& condition, bool at_highest) {
  const Index& index = read.indices[axis];
  if (index.has_loads()) return;
  std::vector<Var> vars = vars_in(index);
  append(vars, vars_in(condition));
  Substitution corner;
  for (const Var& var : vars) {
    if (var.is_size()) continue;
    if (var.extent() == 0) return;
    const bool rises = index.coefficient(var) >= 0 && uses(index, var);
    corner.emplace(var, rises == at_highest ? var.extent() - 1 : Index(0));
  }
  const Index& extent = read.buffer.shape()[axis];
  const Index reached = substitute(index, corner);
  if (!substitute(condition, corner).is(1)) return;
  if (!prove_at_most(reached, -1) && !prove_at_most(extent, reached)) return;
  refuse(
      "{} reads outside {}: on axis {} the index reaches {}, but the size is {}; shrink the "
      "range of the index, or guard the read with select",
      to_string(load(read.buffer, read.indices)), quote(read.buffer.name()), axis,
      to_string(reached), to_string(extent));
}

}  // namespace

bool is_safe_read(const Load& read, const Expr& condition) {
  const std::vector<Index> facts = implied_facts(condition, true);
  for (size_t axis = 0; axis < read.indices.size(); ++axis) {
    if (!prove_in_range(read.indices[axis], read.buffer.shape()[axis], facts)) return false;
  }
  return true;
}

const Require* check_in(const Index& index) {
  const std::optional<Expr> value = as_loaded_value(index);
  return value ? value->as<Require>() : nullptr;
}

Expr check_read(const Load& read, const Expr& condition) {
  const std::vector<Index> facts = implied_facts(condition, true);
  std::vector<Index> indices = read.indices;
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    const Index& extent = read.buffer.shape()[axis];
    if (prove_in_range(indices[axis], extent, facts)) continue;
    refuse_if_outside(read, axis, condition, false);
    refuse_if_outside(read, axis, condition, true);
    indices[axis] = checked_index(
        value_of(indices[axis]), extent,
        fmt::format("an index into {} is out of range; on axis {} it must lie in [0, {})",
                    quote(read.buffer.name()), axis, to_string(extent)));
  }
  return load(read.buffer, std::move(indices));
}

}  // namespace tilewright
