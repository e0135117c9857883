#include "graph/patterns.h"

#include <algorithm>

#include "ir/growth.h"
#include "te/contraction.h"

namespace tilewright {

double estimated_elements(const Buffer& tensor) {
  double count = 1;
  for (const Index& extent : tensor.shape()) count *= static_cast<double>(estimate(extent));
  return count;
}

double reduction_length(const Stage& stage) {
  return std::max(iteration_count(stage) / std::max(estimated_elements(stage.tensor), 1.0), 1.0);
}

std::vector<Load> reads_of(const Stage& reader, const Buffer& tensor) {
  std::vector<Load> reads = reader.reads();
  std::erase_if(reads, [&](const Load& read) { return read.buffer != tensor; });
  return reads;
}

bool is_anchor(const Stage& stage) {
  const Contraction found = analyze_contraction(stage);
  return found.has_reuse || found.slides;
}

bool is_expansion(const Stage& stage, const Target& target) {
  constexpr double kLeastGrowth = 8;
  const Shape& shape = stage.tensor.shape();
  const std::vector<Buffer> operands = stage.operands();
  return std::ranges::any_of(extreme_sizes(sizes_in(shape)), [&](const SizeValues& sizes) {
    double read = 0;
    for (const Buffer& operand : operands) read += count_at(operand.shape(), sizes);
    const double elements = count_at(shape, sizes);
    return elements >= kLeastGrowth * read &&
           elements * byte_size(stage.tensor.type()) > static_cast<double>(target.core.l1_bytes);
  });
}

bool only_moves_data(const Stage& stage) {
  return stage.as<Map>() != nullptr && operation_count(stage) == 0;
}

bool is_reshape(const Stage& stage) {
  const auto* map = stage.as<Map>();
  const auto* read = map != nullptr ? map->value.as<Load>() : nullptr;
  if (read == nullptr) return false;
  const Shape& from = read->buffer.shape();
  const Shape& to = stage.tensor.shape();
  return element_count(from) == element_count(to) &&
         ravel(read->indices, from) == ravel(as_indices(map->axes), to);
}

}  // namespace tilewright
