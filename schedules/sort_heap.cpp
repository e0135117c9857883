#include "schedules/sort_heap.h"

#include <algorithm>
#include <bit>

namespace tilewright {
namespace {

/// A heap this deep would not fit in any memory.
constexpr int kMostLevels = 40;
constexpr int kLevelsInGroup = 8;

}  // namespace

SortHeap::SortHeap(DType key_type, const Index& capacity)
    : levels_(std::min<int>(std::bit_width(static_cast<uint64_t>(capacity.bounds().high)) - 1,
                            kMostLevels)),
      keys_("keys", key_type, {capacity + 1}),
      numbers_("numbers", DType::I64, {capacity + 1}) {}

Stmt SortHeap::allocate(const Stmt& body) const {
  return make_allocate(keys_, make_allocate(numbers_, make_allocate(cursors_, body)));
}

Expr SortHeap::precedes(const Index& a, const Index& b) const {
  return key(a) < key(b) || (equal(key(a), key(b)) && number(a) < number(b));
}

Stmt SortHeap::put(const Index& slot, const Expr& key, const Expr& number) const {
  return make_store({{keys_, {slot}, key}, {numbers_, {slot}, number}});
}

Stmt SortHeap::replace_top(const Index& count) const {
  const Expr hole = load(cursors_, {0});
  const Expr child = load(cursors_, {1});
  const auto set = [&](int cursor, const Expr& value) {
    return make_store({{cursors_, {cursor}, cast(DType::I64, value)}});
  };
  // Which child is worse cannot be predicted, so it takes no branch. The slot after the last
  // exists.
  const Expr is_second = child + 1 < Expr(count) && precedes(to_index(child), to_index(child) + 1);
  const Stmt descend = make_if(
      precedes(count, to_index(child)),
      make_block({move(to_index(child), to_index(hole)), set(0, child), set(1, child * 2 + 1)}),
      set(1, Expr(count)));
  // There is no loop that ends early, so whole groups of levels are skipped once it has arrived.
  const auto while_sinking = [&](const char* name, int times, const Stmt& body) {
    return make_for(Var(name, times), LoopKind::Serial, make_if(child < Expr(count), body));
  };
  const Stmt group =
      while_sinking("level", std::min(levels_, kLevelsInGroup),
                    make_block({set(1, child + cast(DType::I64, is_second)), descend}));
  return make_block({set(0, 0), set(1, Index(1)),
                     while_sinking("group", (levels_ + kLevelsInGroup - 1) / kLevelsInGroup, group),
                     move(count, to_index(hole))});
}

}  // namespace tilewright
