#include "api/view.h"

#include "ir/error.h"
#include "ir/printer.h"

namespace tilewright {

void check_element_count(size_t count, const std::vector<int64_t>& dims) {
  const Shape shape(dims.begin(), dims.end());
  if (const Index wanted = element_count(shape); wanted != count) {
    refuse("a view of the shape {} needs {} elements, but its memory holds {}; resize one of them",
           to_string(shape), wanted.value(), count);
  }
}

}  // namespace tilewright
