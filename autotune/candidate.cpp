#include "autotune/candidate.h"

#include <algorithm>
#include <cmath>

#include "codegen/compiled_kernel.h"
#include "ir/error.h"
#include "schedules/lower.h"

namespace tilewright {
namespace {

std::vector<int64_t> typical_dims(const Shape& shape) {
  return map_each(shape, [](const Index& extent) { return estimate(extent); });
}

/// None if a run-time check fails, as it may on random indices.
std::optional<std::vector<Array>> results_of(const Program& kernel, const Candidate& candidate,
                                             int threads) {
  std::vector<Array> inputs;
  std::vector<Array> outputs;
  for (const auto& [position, layout] : candidate.arguments) {
    const Stage& stage = kernel.stages[position];
    const Buffer& tensor = stage.tensor;
    if (stage.is_computed()) {
      outputs.emplace_back(tensor.type(), typical_dims(layout.physical_shape(tensor.shape())));
    } else if (const auto* constant = stage.as<Constant>()) {
      inputs.push_back(pack(constant->data, layout));
    } else {
      inputs.push_back(
          pack(random_array(tensor.type(), typical_dims(tensor.shape()), position), layout));
    }
  }
  SizeValues sizes;
  for (const Var& size : kernel.sizes()) sizes.emplace(size, estimate(size));
  CompiledKernel compiled(candidate.object, threads);
  compiled.bind(inputs, outputs, sizes);
  try {
    compiled.run();
  } catch (const UserError&) {
    return std::nullopt;
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Stage& stage = kernel.stage(kernel.outputs[i]);
    outputs[i] = unpack(outputs[i], stage.layout, typical_dims(stage.tensor.shape()));
  }
  return outputs;
}

bool are_close(const Array& a, const Array& b) {
  if (!is_float(a.type()))
    return std::ranges::equal(std::span(a.data(), a.bytes()), std::span(b.data(), b.bytes()));
  const std::vector<double> left = a.reals();
  const std::vector<double> right = b.reals();
  double scale = 0;
  for (const double value : left)
    scale = std::max(scale, std::isfinite(value) ? std::abs(value) : 0);
  const double tolerance = scale * (is_half(a.type()) ? 1e-2 : 1e-4);
  return std::ranges::equal(left, right, [&](double x, double y) {
    return x == y || std::abs(x - y) <= tolerance || (std::isnan(x) && std::isnan(y));
  });
}

}  // namespace

Candidate::Candidate(const Program& kernel, Schedule steps, const Target& target)
    : schedule(std::move(steps)), object(compile(kernel, target)), code(object) {}

KernelObject Candidate::compile(const Program& kernel, const Target& target) {
  const Lowered lowered = lower(schedule, "candidate");
  for (const Stage& input : lowered.inputs) {
    arguments.push_back({kernel.position(input.tensor), input.layout});
  }
  for (const Buffer& output : kernel.outputs) {
    arguments.push_back({kernel.position(output), kernel.stage(output).layout});
  }
  return compile_kernel(lowered.function, target);
}

bool agree(const Program& kernel, const Candidate& a, const Candidate& b, int threads) {
  const auto left = results_of(kernel, a, threads);
  const auto right = results_of(kernel, b, threads);
  return left && right ? std::ranges::equal(*left, *right, are_close) : !left && !right;
}

}  // namespace tilewright
