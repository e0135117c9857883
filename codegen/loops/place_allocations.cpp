#include "codegen/loops/place_allocations.h"

#include "codegen/loops/allocation_sizes.h"

namespace tilewright {
namespace {

constexpr int64_t kMostStackBytes = 4096;
constexpr int64_t kAlignment = 64;

bool is_parallel_loop(const Stmt& stmt) { return is_loop(stmt, LoopKind::Parallel); }

bool fits_on_stack(const Allocate& scope) {
  const Index bytes = scope.buffer.bytes();
  return bytes.is_constant() && bytes.value() <= kMostStackBytes &&
         !any_stmt(scope.body, is_parallel_loop);
}

class Placer {
 public:
  explicit Placer(Function& function)
      : function_(function), sizes_(allocation_sizes(function.body, kAlignment)) {}

  /// The first `used` bytes of the current scratch block are taken, and `peak` is its size so far.
  Stmt place(const Stmt& stmt, const Index& used, Index& peak) {
    if (is_parallel_loop(stmt)) {
      return map_children(
          stmt, [&](const Stmt& body) { return place(body, 0, function_.thread_scratch_bytes); });
    }
    const auto* scope = stmt.as<Allocate>();
    if (scope == nullptr || fits_on_stack(*scope))
      return map_children(stmt, [&](const Stmt& child) { return place(child, used, peak); });
    const Index end = used + sizes_.at(scope->buffer);
    peak = max(peak, end);
    return make_allocate(scope->buffer, place(scope->body, end, peak), used);
  }

 private:
  Function& function_;
  std::unordered_map<Buffer, Index> sizes_;
};

}  // namespace

Function place_allocations(Function function) {
  function.body = Placer(function).place(function.body, 0, function.shared_scratch_bytes);
  return function;
}

}  // namespace tilewright
