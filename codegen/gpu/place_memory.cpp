#include "codegen/gpu/place_memory.h"

#include "ir/lanes.h"

namespace tilewright::gpu {
namespace {

constexpr int64_t kMostOwnBytes = 1024;
/// A warp's widest access then touches the fewest lines.
constexpr int64_t kAlignment = 256;

Index rounded(const Index& bytes, int64_t unit) { return ceil_div(max(bytes, 0), unit) * unit; }

class Placer {
 public:
  /// The first `used` bytes are taken. `launch` is null on the host.
  Stmt place(const Stmt& stmt, const Index& used, const Launch* launch) {
    if (const auto* outer = stmt.as<Launch>()) {
      Launch placed = *outer;
      placed.body = place(outer->body, used, outer);
      const Stmt whole = make_launch(placed);
      placed.buffers = free_buffers(whole);
      placed.vars = free_vars(whole);
      std::erase(placed.vars, *placed.thread);
      return make_launch(placed);
    }
    const auto* scope = stmt.as<Allocate>();
    const Index bytes = scope != nullptr ? scope->buffer.bytes() : 0;
    const bool is_small = bytes.is_constant() && bytes.value() <= kMostOwnBytes;
    if (scope == nullptr || scope->is_shared || (launch != nullptr && is_small)) {
      return map_children(stmt, [&](const Stmt& child) { return place(child, used, launch); });
    }
    Index owner = 0;
    Index owners = 1;
    if (launch != nullptr) {
      owner = (Index(launch->var) * launch->thread->extent()) + *launch->thread;
      owners = max(launch->var.extent(), 0) * launch->thread->extent();
    }
    const Index each = rounded(bytes, kWidestAccessBytes);
    const Index end = used + rounded(each * owners, kAlignment);
    peak = max(peak, end);
    return make_allocate(scope->buffer, place(scope->body, end, launch), used + (each * owner));
  }

  Index peak;
};

}  // namespace

Function place_memory(Function function) {
  Placer placer;
  function.body = placer.place(function.body, 0, nullptr);
  function.shared_scratch_bytes = placer.peak;
  return function;
}

}  // namespace tilewright::gpu
