#include "driver/compile/lower_fallback.h"

#include "ir/extents.h"
#include "schedules/skip_unwanted.h"
#include "schedules/space.h"

namespace tilewright {
namespace {

/// Lowers `program`, and has `kernel` take its inputs and sizes too.
Function lower_into(Lowered& kernel, const Program& program, const Target& target) {
  Lowered part = lower(default_schedule(program, target), kernel.function.name);
  append(kernel.inputs, part.inputs);
  append(kernel.function.inputs, part.function.inputs);
  for (const Var& size : part.function.sizes) add_once(kernel.function.sizes, size);
  return std::move(part.function);
}

Stmt with_buffer_replaced(const Stmt& stmt, const Buffer& old, const Buffer& replacement) {
  Rewriter rewriter([&](const Expr& part) {
    const auto* read = part.as<Load>();
    return read != nullptr && read->buffer == old ? load(replacement, read->indices) : part;
  });
  return rewrite(stmt, rewriter);
}

/// Repairing any part of so few positions takes most of the time of all, as it reads all weights.
bool is_small(const Buffer& mask) {
  constexpr int64_t kFewPositions = 256;
  const Index count = element_count(mask.shape());
  return count.is_constant() && count.value() <= kFewPositions;
}

}  // namespace

Lowered with_fallback(Lowered kernel, const Fallback& fallback, const Target& target) {
  const Function test = lower_into(kernel, fallback.test, target);
  const Function exact = lower_into(kernel, fallback.exact, target);
  const Buffer& result = kernel.function.outputs.back();
  Stmt repair = exact.body;
  for (size_t i = 0; i < exact.outputs.size(); ++i) {
    repair = with_buffer_replaced(repair, exact.outputs[i], kernel.function.outputs[i]);
  }
  const bool is_partial = test.outputs.size() > 1 && !is_small(test.outputs.front());
  if (is_partial) {
    const Layout& layout = fallback.exact.stages.back().layout;
    repair = skip_unwanted(repair, result, layout, test.outputs.front());
  }
  const Expr is_needed = not_equal(load(test.outputs.back(), {}), 0);
  // The test costs less after the kernel, which has then brought the data into the caches.
  Stmt& body = kernel.function.body;
  body = is_partial ? make_block({body, test.body, make_if(is_needed, repair)})
                    : make_block({test.body, make_if(is_needed, repair, body)});
  for (const Buffer& flag : test.outputs) body = make_allocate(flag, body);
  return kernel;
}

}  // namespace tilewright
