#include "schedules/lower_sort.h"

#include <algorithm>
#include <bit>

namespace tilewright {
namespace {

/// A heap this deep would not fit in any memory.
constexpr int kMostLevels = 40;
constexpr int kLevelsInGroup = 8;

/// The slots from 0 up to some count are in heap order. The one after them holds the next entry.
class Heap {
 public:
  Heap(const Sort& sort, const Index& capacity)
      : sort_(sort),
        levels_(std::min<int>(std::bit_width(static_cast<uint64_t>(capacity.bounds().high)) - 1,
                              kMostLevels)),
        keys_("keys", sort.key.type(), {capacity + 1}),
        numbers_("numbers", DType::I64, {capacity + 1}) {}

  [[nodiscard]] Stmt allocate(const Stmt& body) const {
    return make_allocate(keys_, make_allocate(numbers_, make_allocate(cursors_, body)));
  }

  [[nodiscard]] Expr number(const Index& slot) const { return load(numbers_, {slot}); }

  [[nodiscard]] Stmt put(const Index& slot, const Expr& key, const Expr& number) const {
    return make_store({{keys_, {slot}, key}, {numbers_, {slot}, number}});
  }

  [[nodiscard]] Expr precedes(const Index& a, const Index& b) const {
    return sort_.precedes(key(a), key(b)) ||
           (!sort_.precedes(key(b), key(a)) && number(a) < number(b));
  }

  /// Drops the top, and lets the entry in slot `count` sink from there to its place.
  [[nodiscard]] Stmt replace_top(const Index& count) const {
    const Expr hole = load(cursors_, {0});
    const Expr child = load(cursors_, {1});
    const auto set = [&](int cursor, const Expr& value) {
      return make_store({{cursors_, {cursor}, cast(DType::I64, value)}});
    };
    const Expr has_sibling = child + 1 < Expr(count);
    const Stmt to_worse_child = make_if(
        has_sibling, make_if(precedes(to_index(child), to_index(child) + 1), set(1, child + 1)));
    const Stmt descend = make_if(
        precedes(count, to_index(child)),
        make_block({move(to_index(child), to_index(hole)), set(0, child), set(1, child * 2 + 1)}),
        set(1, Expr(count)));
    // There is no loop that ends early, so whole groups of levels are skipped once it has arrived.
    const auto while_sinking = [&](const char* name, int times, const Stmt& body) {
      return make_for(Var(name, times), LoopKind::Serial, make_if(child < Expr(count), body));
    };
    const Stmt group = while_sinking("level", std::min(levels_, kLevelsInGroup),
                                     make_block({to_worse_child, descend}));
    return make_block(
        {set(0, 0), set(1, Index(1)),
         while_sinking("group", (levels_ + kLevelsInGroup - 1) / kLevelsInGroup, group),
         move(count, to_index(hole))});
  }

 private:
  [[nodiscard]] Expr key(const Index& slot) const { return load(keys_, {slot}); }

  [[nodiscard]] Stmt move(const Index& from, const Index& to) const {
    return put(to, key(from), number(from));
  }

  const Sort& sort_;
  int levels_;
  Buffer keys_;
  Buffer numbers_;
  Buffer cursors_{"cursors", DType::I64, {2}};
};

/// No key comes after this one.
Expr last_key(const Sort& sort) {
  const DType type = sort.key.type();
  if (sort.order == Order::Descending) return Scalar::lowest(type);
  return is_float(type) ? constant(type, std::numeric_limits<double>::quiet_NaN())
                        : Scalar::highest(type);
}

}  // namespace

Stmt lower_sort(const Sort& sort, const Var& candidate, const Expr& key,
                const std::function<Stmt(const Index& rank, const Expr& number)>& write) {
  const Index& count = sort.axes[sort.axis].extent();
  const Heap heap(sort, count);

  const Var slot("slot", count);
  const Stmt clear = heap.put(slot, last_key(sort), candidate.extent());
  const Stmt offer = make_block({heap.put(count, key, Index(candidate)),
                                 make_if(heap.precedes(count, 0), heap.replace_top(count))});
  const Var taken("taken", count);
  const Index rank = count - 1 - taken;
  const Stmt take = make_block({write(rank, heap.number(0)), heap.replace_top(rank)});
  return heap.allocate(make_block({make_for(slot, LoopKind::Serial, clear),
                                   make_for(candidate, LoopKind::Serial, offer),
                                   make_for(taken, LoopKind::Serial, take)}));
}

}  // namespace tilewright
