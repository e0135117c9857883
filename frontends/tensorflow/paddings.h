// TensorFlow's tables of paddings and crops: a row of two numbers for each axis.
#pragma once

#include <vector>

#include "frontends/tensorflow/call.h"

namespace tilewright::tensorflow {

/// The table of `rows` rows at input `position`, as `ops::pad` takes it for a tensor of `rank`.
/// The rows are for the axes from `first_axis` on, and the other axes get 0.
std::vector<Index> read_paddings(Call& call, size_t position, int rank, int first_axis,
                                 size_t rows);

}  // namespace tilewright::tensorflow
