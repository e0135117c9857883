// The constants of a compiled model, as one block of bytes. They are packed only as they are used,
// so that writing a library never needs a second copy of them all.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "te/array.h"
#include "te/layout.h"

namespace tilewright {

class Weights {
 public:
  /// Returns the offset of `values` in the block, where they will lie in `layout`.
  int64_t add(const Array& values, const Layout& layout);

  [[nodiscard]] int64_t bytes() const { return bytes_; }

  /// Gives `use` the offset and the bytes of each constant, in order. Zeros lie between them.
  void for_each_packed(const std::function<void(int64_t, std::string_view)>& use) const;
  /// The whole block.
  [[nodiscard]] Array packed() const;

 private:
  struct Entry {
    Array values;
    Layout layout;
    int64_t offset;
  };

  std::vector<Entry> entries_;
  int64_t bytes_ = 0;
};

}  // namespace tilewright
