#include "schedules/skip_unwanted.h"

#include <algorithm>
#include <unordered_set>

#include "ir/support.h"

namespace tilewright {
namespace {

class Skipper {
 public:
  Skipper(const Buffer& result, const Layout& layout, const Buffer& mask)
      : result_(result), layout_(layout), mask_(mask) {}

  [[nodiscard]] Stmt run(const Stmt& stmt) const {
    Stmt inner = map_children(stmt, [&](const Stmt& child) { return run(child); });
    const auto* loop = stmt.as<For>();
    if (loop == nullptr || is_tile_loop(loop->kind) || !is_worth_skipping(loop->body)) return inner;
    const Buffer wanted("wanted", DType::U8, {});
    const Stmt clear = make_store({{wanted, {}, constant(DType::U8, 0)}});
    const Stmt work = make_if(not_equal(load(wanted, {}), 0), inner.as<For>()->body);
    return make_for(loop->var, loop->kind,
                    make_allocate(wanted, make_block({clear, survey(loop->body, wanted), work})));
  }

 private:
  /// Whether `body` computes other stages for a part of the result, and keeps none of them for
  /// later iterations.
  [[nodiscard]] bool is_worth_skipping(const Stmt& body) const {
    std::unordered_set<Buffer> written;
    std::unordered_set<Buffer> allocated{result_};
    for_each_stmt(body, [&](const Stmt& part) {
      if (const auto* scope = part.as<Allocate>()) allocated.insert(scope->buffer);
      const auto* store = part.as<Store>();
      if (store == nullptr) return;
      for (const Write& write : store->writes) written.insert(write.buffer);
    });
    return body.as<For>() == nullptr && written.contains(result_) && written == allocated;
  }

  [[nodiscard]] Expr mask_at(const std::vector<Index>& physical) const {
    std::vector<Index> at(mask_.rank());
    auto index = physical.begin();
    for (const auto& [axis, role, block] : layout_.parts(mask_.rank())) {
      const int64_t stride = role == Layout::Role::Outer ? block : 1;
      if (mask_.shape()[axis] != 1) at[axis] += *index * stride;
      ++index;
    }
    return load(mask_, at);
  }

  /// The loops of `stmt` that lead to its stores of the result, which now read the mask instead.
  [[nodiscard]] Stmt survey(const Stmt& stmt, const Buffer& wanted) const {
    if (const auto* store = stmt.as<Store>()) {
      const auto write = std::ranges::find(store->writes, result_, &Write::buffer);
      if (write == store->writes.end()) return {};
      return make_store({{wanted, {}, load(wanted, {}) | mask_at(write->indices)}});
    }
    if (const auto* scope = stmt.as<Allocate>()) return survey(scope->body, wanted);
    if (const auto* loop = stmt.as<For>()) {
      const Stmt body = survey(loop->body, wanted);
      const bool moves = any_stmt(body, [&](const Stmt& part) {
        const auto* store = part.as<Store>();
        return store != nullptr && contains(vars_in(store->writes.front().value), loop->var);
      });
      // A guard only ever cuts off a loop's last iterations.
      return moves ? make_for(loop->var, LoopKind::Serial, body)
                   : substitute(body, {{loop->var, 0}});
    }
    if (stmt.as<Prefetch>() != nullptr) return {};
    return map_children(stmt, [&](const Stmt& child) { return survey(child, wanted); });
  }

  const Buffer& result_;
  const Layout& layout_;
  const Buffer& mask_;
};

}  // namespace

Stmt skip_unwanted(const Stmt& body, const Buffer& result, const Layout& layout,
                   const Buffer& mask) {
  return Skipper(result, layout, mask).run(body);
}

}  // namespace tilewright
