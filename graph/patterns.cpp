#include "graph/patterns.h"

#include <algorithm>

namespace tilewright {
namespace {

bool slides_window(const Stage& stage) {
  const auto* reduce = stage.as<Reduce>();
  if (reduce == nullptr) return false;
  const auto slides = [&](const Index& index) {
    const auto is_used = [&](const Var& axis) { return uses(index, axis); };
    return std::ranges::any_of(reduce->axes, is_used) &&
           std::ranges::any_of(reduce->reduced, is_used);
  };
  return std::ranges::any_of(
      stage.reads(), [&](const Load& read) { return std::ranges::any_of(read.indices, slides); });
}

}  // namespace

double typical_elements(const Buffer& tensor) {
  double count = 1;
  for (const Index& extent : tensor.shape()) count *= static_cast<double>(estimate(extent));
  return count;
}

double typical_steps(const Stage& stage) {
  return std::max(iteration_count(stage) / std::max(typical_elements(stage.tensor), 1.0), 1.0);
}

std::vector<Load> reads_of(const Stage& reader, const Buffer& tensor) {
  std::vector<Load> reads = reader.reads();
  std::erase_if(reads, [&](const Load& read) { return read.buffer != tensor; });
  return reads;
}

bool is_heavy(const Stage& stage) { return is_contraction(stage) || slides_window(stage); }

const std::vector<Expr>* summed_factors(const Stage& stage) {
  const auto* reduce = stage.as<Reduce>();
  const DType type = stage.tensor.type();
  if (reduce == nullptr || reduce->values.size() != 1 || !is_float(type) || is_half(type)) {
    return nullptr;
  }
  const Reducer::Tuple total = {load(stage.tensor, as_indices(reduce->axes))};
  const bool is_sum = reduce->reducer.combine(total, reduce->values) ==
                      sum_reducer(type).combine(total, reduce->values);
  return is_sum ? reduce->values[0].operands_of(Op::Mul) : nullptr;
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
