// How whole tensors lie in memory, where some are parts of others.
#pragma once

#include <unordered_map>
#include <vector>

#include "te/stage.h"

namespace tilewright {

/// The size of a tensor, with the padding of its blocks.
inline Index stored_bytes(const Buffer& tensor, const Layout& layout) {
  return element_count(layout.physical_shape(tensor.shape())) * byte_size(tensor.type());
}

/// A view is a map that nothing has to compute, because its operands already lie where its elements
/// belong: a reshape, a slice, or a concatenation whose parts are written side by side.
struct Views {
  /// A tensor starts `offset` bytes after its home does.
  struct Site {
    Buffer home;
    int64_t offset = 0;
  };

  /// In the program's order.
  std::vector<Stage> stages;
  /// Where the views and their operands lie. An input or output of the model is its own home.
  std::unordered_map<Buffer, Site> sites;

  [[nodiscard]] Site site_of(const Buffer& tensor) const {
    const auto found = sites.find(tensor);
    return found != sites.end() ? found->second : Site{tensor};
  }
};

}  // namespace tilewright
