#include "te/pending_reductions.h"

#include <algorithm>

#include "ir/error.h"
#include "ir/extents.h"
#include "ir/large_stack.h"
#include "ir/prove.h"
#include "te/inferred_extents.h"
#include "te/provenance.h"
#include "te/ranges.h"
#include "te/tensor.h"

namespace tilewright {
namespace {

/// The reads that `value` makes whatever its selects decide, with those of its reductions.
std::vector<Load> unconditional_reads(const Expr& value) {
  std::vector<Load> reads;
  for (const Load& read : certain_loads_in(value)) {
    const Reduce* pending = pending_reduction(read);
    if (pending == nullptr) {
      reads.push_back(read);
      for (const Index& index : read.indices)
        for_each_loaded(index, [&](const Expr& e) { append(reads, unconditional_reads(e)); });
    } else if (prove_at_most(1, element_count(extents_of(pending->reduced)))) {
      append(reads, unconditional_reads(pending->values.front()));
    }
  }
  return reads;
}

/// `reduction` with `fresh` in the place of the axis `old`, also in the reductions inside it.
Reduce with_axis_replaced(Reduce reduction, const Var& old, const Var& fresh) {
  const auto in_pending = [&](const Expr& part) {
    const auto* read = part.as<Load>();
    const Reduce* pending = read != nullptr ? pending_reduction(*read) : nullptr;
    if (pending == nullptr || !contains(pending->axes, old)) return part;
    return load(
        define_reduction(read->buffer.name(), with_axis_replaced(*pending, old, fresh), true),
        read->indices);
  };
  Rewriter rewriter(in_pending, [&](const Var& var) {
    return var == old ? std::optional<Index>(fresh) : std::nullopt;
  });
  for (Expr& value : reduction.values) value = rewriter(value);
  std::ranges::replace(reduction.axes, old, fresh);
  std::ranges::replace(reduction.reduced, old, fresh);
  return reduction;
}

void note_plain_reads(const Expr& value, const Var& axis, ExtentFinder& finder) {
  for (const Load& read : loads_in(value)) {
    if (const Reduce* pending = pending_reduction(read)) {
      note_plain_reads(pending->values.front(), axis, finder);
      continue;
    }
    for (size_t i = 0; i < read.indices.size(); ++i) {
      if (read.indices[i] == axis) finder.note(read.buffer.name(), read.buffer.shape()[i]);
    }
  }
}

/// An axis with a fixed extent that covers the range of `axis`, along which `reads` are made.
Var stand_in_for_range(const Var& axis, const std::vector<Load>& reads) {
  if (const std::optional<Index> longest = longest_extent(axis, reads))
    return {axis.name(), *longest};
  refuse(
      "data decides how far {0} runs, and nothing limits that; index a tensor with {0} outside "
      "any select, or give a limit with min",
      quote(axis.name()));
}

Expr is_in_range(const Var& stand_in, const Var& axis) {
  return stand_in < (axis.extent().has_loads() ? max(axis.extent(), 0) : axis.extent());
}

}  // namespace

Buffer define_reduction(std::string name, Reduce reduction, bool is_pending) {
  const DType type = reduction.reducer.identities.at(reduction.reducer.result).type();
  Shape shape = extents_of(reduction.axes);
  return define(std::move(name), type, std::move(shape), {std::move(reduction), is_pending});
}

const Reduce* pending_reduction(const Load& read) {
  const Provenance* provenance = read.buffer.provenance();
  const bool is_pending = provenance != nullptr && provenance->is_pending;
  return is_pending ? &std::get<Reduce>(provenance->definition) : nullptr;
}

std::vector<Var> free_axes(const std::vector<Expr>& values, const std::vector<Var>& bound) {
  std::vector<Var> axes;
  for (const Expr& value : values) {
    for (const Var& var : vars_in(value)) {
      if (!var.is_size() && !contains(bound, var)) add_once(axes, var);
    }
  }
  std::ranges::sort(axes, {}, &Var::id);
  return axes;
}

bool is_unsized(const Var& axis) { return !axis.is_size() && axis.extent() == inferred(); }

SizedAxes infer_extents(const std::vector<Var>& axes, const Expr& value) {
  return run_on_large_stack([&] {
    SizedAxes sized{{{}, axes, {}, {value}}};
    for (const Var& axis : axes) {
      if (!is_unsized(axis)) continue;
      ExtentFinder finder(axis.name());
      note_plain_reads(sized.parts.values.front(), axis, finder);
      sized.parts =
          with_axis_replaced(std::move(sized.parts), axis, Var(axis.name(), finder.extent()));
      append(sized.checks, finder.checks());
    }
    return sized;
  });
}

Reduce with_guarded_ranges(Reduce reduction) {
  for (size_t position = reduction.reduced.size(); position-- > 0;) {
    const Var axis = reduction.reduced[position];
    if (!axis.extent().has_axes()) continue;
    const Var whole = stand_in_for_range(axis, unconditional_reads(reduction.values.front()));
    reduction = with_axis_replaced(std::move(reduction), axis, whole);
    for (size_t i = 0; i < reduction.values.size(); ++i) {
      reduction.values[i] = operate(Op::Select, {is_in_range(whole, axis), reduction.values[i],
                                                 reduction.reducer.identities[i]});
    }
  }
  return reduction;
}

void guard_ranges(Scatter& scatter) {
  for (size_t position = scatter.reduced.size(); position-- > 0;) {
    const Var axis = scatter.reduced[position];
    if (!axis.extent().has_axes()) continue;
    const Expr target =
        load(Buffer("target", DType::Bool, extents_of(scatter.axes)), scatter.targets);
    std::vector<Load> reads = unconditional_reads(scatter.condition);
    append(reads, unconditional_reads(scatter.value));
    append(reads, unconditional_reads(target));
    const Var whole = stand_in_for_range(axis, reads);
    const Reduce parts = with_axis_replaced(
        {{}, scatter.reduced, {}, {scatter.condition, scatter.value, target}}, axis, whole);
    const Expr counts = is_in_range(whole, axis);
    scatter.reduced = parts.reduced;
    scatter.condition = parts.values[0].is(1)
                            ? counts
                            : counts && operate(Op::Select, {counts, parts.values[0], false});
    scatter.value = parts.values[1];
    scatter.targets = parts.values[2].as<Load>()->indices;
  }
}

}  // namespace tilewright
