// The lists that loops read and fill: TensorList, and TensorFlow 1's TensorArray. A list is one
// tensor with a further first axis. Until its first element is written, it has only that axis.
#pragma once

#include <optional>

#include "frontends/tensorflow/call.h"

namespace tilewright::tensorflow {

/// The operands of a node that writes one element.
struct ListWrite {
  TensorName list;
  TensorName index;
  TensorName element;
};

std::optional<ListWrite> as_list_write(const FileNode& node);

/// `list` with `elements[i]` at `indices[i]`. Of two writes to one place, the later one stays.
Tensor write_elements(const Scope& scope, const Tensor& list, const Tensor& indices,
                      const Tensor& elements);

}  // namespace tilewright::tensorflow
