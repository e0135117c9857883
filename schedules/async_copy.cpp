#include "schedules/async_copy.h"

#include <algorithm>

#include "ir/lanes.h"

namespace tilewright {

std::optional<AsyncCopy> as_async_copy(const Nest& nest, const Expr& value) {
  if (nest.loops.empty() || nest.loops.back().kind != LoopKind::Vectorized) return std::nullopt;
  const Var& lane = nest.loops.back().var;

  Expr condition = true;
  Expr rest = with_uniform_tests(value, lane);
  while (const std::vector<Expr>* operands = rest.operands_of(Op::Select)) {
    const auto* otherwise = (*operands)[2].as<Literal>();
    if (otherwise == nullptr || otherwise->value.bits() != 0) return std::nullopt;
    condition = condition && (*operands)[0];
    rest = Expr((*operands)[1]);
  }
  const auto* read = rest.as<Load>();
  // The address is worked out even where the condition fails.
  if (read == nullptr || loads_in(value).size() > 1 || contains(vars_in(condition), lane) ||
      lane.extent().value() * byte_size(value.type()) < 4)
    return std::nullopt;
  const auto from = whole_vector(*read, lane);
  const auto to = whole_vector({nest.storage.buffer, nest.storage.locate(nest.element)}, lane);
  if (!from || !to) return std::nullopt;

  AsyncCopy copy{{GpuOp::Kind::StartCopy, {*to}, {*from}, lane.extent().value(), condition}};
  for (const Nest::Guard& guard : nest.guards) {
    const std::optional<Index> uniform = test_without_lane(guard.index, lane);
    if (!uniform) return std::nullopt;
    copy.guards.push_back(*uniform);
  }
  return copy;
}

bool can_copy_async(const Nest& nest, const std::vector<Nest>& nests) {
  bool is_global = true;
  const Expr value = replace_loads(nest.values.front(), [&](const Load& read) {
    const Nest& source = nest_of(nests, read.buffer);
    is_global &= std::ranges::none_of(source.enclosing, is_bound_loop, &For::kind);
    const Load stored = source.in_storage(read);
    return load(stored.buffer, stored.indices);
  });
  return is_global && as_async_copy(nest, value).has_value();
}

}  // namespace tilewright
