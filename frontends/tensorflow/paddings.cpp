#include "frontends/tensorflow/paddings.h"

#include "ir/error.h"
#include "ir/printer.h"
#include "ir/prove.h"
#include "te/ops/dynamic_shapes.h"

namespace tilewright::tensorflow {

std::vector<Index> read_paddings(Call& call, size_t position, int rank, int first_axis,
                                 size_t rows) {
  if (first_axis + static_cast<int64_t>(rows) > rank) {
    refuse("{} axes from axis {} on are padded or cropped, but the input has rank {}; list fewer",
           rows, first_axis, rank);
  }
  const Shape table = ops::sizes_from("pad", call.values(position, "paddings", 2 * rows), 0);
  std::vector<Index> pads(2 * rank);
  for (size_t i = 0; i < table.size(); ++i) {
    if (prove_at_most(table[i], -1)) {
      refuse("the paddings are {}; give numbers of 0 or more", to_string(table));
    }
    pads[first_axis + i / 2 + i % 2 * rank] = table[i];
  }
  return pads;
}

}  // namespace tilewright::tensorflow
