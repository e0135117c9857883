// A heap of the best candidates so far, with the worst of them on top.
#pragma once

#include "ir/stmt.h"

namespace tilewright {

/// Smaller keys are better, and then smaller numbers. The slots from 0 up to some count are in heap
/// order, and the one after them holds the next entry.
class SortHeap {
 public:
  SortHeap(DType key_type, const Index& capacity);

  [[nodiscard]] Stmt allocate(const Stmt& body) const;
  [[nodiscard]] Expr key(const Index& slot) const { return load(keys_, {slot}); }
  [[nodiscard]] Expr number(const Index& slot) const { return load(numbers_, {slot}); }
  [[nodiscard]] Expr precedes(const Index& a, const Index& b) const;
  [[nodiscard]] Stmt put(const Index& slot, const Expr& key, const Expr& number) const;
  /// Drops the top, and lets the entry in slot `count` sink from there to its place.
  [[nodiscard]] Stmt replace_top(const Index& count) const;

 private:
  [[nodiscard]] Stmt move(const Index& from, const Index& to) const {
    return put(to, key(from), number(from));
  }

  int levels_;
  Buffer keys_;
  Buffer numbers_;
  Buffer cursors_{"cursors", DType::I64, {2}};
};

}  // namespace tilewright
