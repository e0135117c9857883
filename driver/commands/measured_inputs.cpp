#include "driver/commands/measured_inputs.h"

#include <algorithm>

#include <fmt/ranges.h>
#include "driver/commands/index_uses.h"
#include "driver/commands/model_inputs.h"
#include "frontends/tensor_file.h"
#include "ir/error.h"
#include "te/interpreter.h"

namespace tilewright {
namespace {

/// Offsets rise from 0 to the last valid value, and cut ranges of random lengths.
Array made_up(const Array& like, IndexUse use, uint64_t seed) {
  const auto most =
      static_cast<int64_t>(std::min<uint64_t>(use.limit - 1, Scalar::highest(like.type()).bits()));
  Array array = random_array(like.type(), like.dims(), seed, most + 1);
  if (!use.is_offsets || array.size() == 0) return array;
  std::vector<int64_t> offsets(array.size());
  for (int64_t i = 1; i < array.size(); ++i) offsets[i] = array.at(i).integer();
  std::ranges::sort(offsets);
  offsets.back() = most;
  for (int64_t i = 0; i < array.size(); ++i)
    array.set(i, Scalar::from_integer(like.type(), offsets[i]));
  return array;
}

}  // namespace

ModelOptions with_measured_sizes(ModelOptions options) {
  if (options.measured_inputs.empty() || options.definition) return options;
  for (const auto& [name, tensor] : load_model(options.model, options.import).inputs) {
    const auto file = options.measured_inputs.find(name);
    if (file == options.measured_inputs.end() || is_static(tensor.shape())) continue;
    SizeValues sizes;
    note_sizes(tensor, read_tensor(file->second), sizes);
    for (const auto& [size, value] : sizes) {
      const std::vector<int64_t>& samples =
          options.import.samples.try_emplace(size.name(), std::vector{value}).first->second;
      if (samples == std::vector{value}) continue;
      refuse("{} makes the size {} {}, but --sample or another input gives it {}; make them agree",
             quote(file->second.string()), quote(size.name()), value, fmt::join(samples, ","));
    }
  }
  return options;
}

MeasuredInputs measured_inputs(const Plan& plan, const ModelOptions& options) {
  MeasuredInputs inputs{read_inputs(plan.inputs, options.measured_inputs, MissingInput::IsRandom)};
  const std::unordered_map<Buffer, IndexUse> uses = find_index_uses(plan);
  for (size_t i = 0; i < plan.inputs.size(); ++i) {
    const auto& [name, tensor] = plan.inputs[i];
    if (!uses.contains(tensor) || options.measured_inputs.contains(name)) continue;
    inputs.arrays[i] = made_up(inputs.arrays[i], uses.at(tensor), i + 1);
    inputs.made_up_indices.push_back(name);
  }
  return inputs;
}

}  // namespace tilewright
