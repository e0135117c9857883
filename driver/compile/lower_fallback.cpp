#include "driver/compile/lower_fallback.h"

#include "ir/extents.h"
#include "schedules/skip_unwanted.h"
#include "schedules/space.h"

namespace tilewright {
namespace {

/// Repairing any part of so few positions takes most of the time of all, as it reads all weights.
bool is_small(const Buffer& mask) {
  constexpr int64_t kFewPositions = 256;
  const Index count = element_count(mask.shape());
  return count.is_constant() && count.value() <= kFewPositions;
}

Stmt set_all(const Buffer& flags) {
  const std::vector<Var> axes = make_axes(flags.shape());
  Stmt body = make_store({{flags, as_indices(axes), constant(DType::U8, 1)}});
  for (size_t i = axes.size(); i-- > 0;) body = make_for(axes[i], LoopKind::Serial, body);
  return body;
}

}  // namespace

Lowered with_fallback(Lowered kernel, const Fallback& fallback, const Target& target) {
  const std::string name = kernel.function.name;
  Lowered lowered_test = lower(default_schedule(fallback.test, target), name);
  lowered_test.function.body = join_arguments(kernel, lowered_test, /*shares_outputs=*/false);
  const Function& test = lowered_test.function;
  Stmt repair = join_arguments(kernel, lower(default_schedule(fallback.exact, target), name));
  const Buffer& result = kernel.function.outputs.back();
  const bool is_partial = test.outputs.size() > 1 && !is_small(test.outputs.front());
  if (is_partial) {
    const Layout& layout = fallback.exact.stages.back().layout;
    repair = skip_unwanted(repair, result, layout, test.outputs.front());
  }
  const Expr is_needed = not_equal(load(test.outputs.back(), {}), 0);
  // The test costs less after the kernel, which has then brought the data into the caches.
  Stmt& body = kernel.function.body;
  const auto unless_faster = [&](const Stmt& work) {
    return make_if(fallback.is_faster, make_block(map_each(test.outputs, set_all)), work);
  };
  body =
      is_partial
          ? make_block({unless_faster(make_block({body, test.body})), make_if(is_needed, repair)})
          : make_block({unless_faster(test.body), make_if(is_needed, repair, body)});
  for (const Buffer& flag : test.outputs) body = make_allocate(flag, body);
  return kernel;
}

}  // namespace tilewright
