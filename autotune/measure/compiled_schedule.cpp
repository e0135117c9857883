#include "autotune/measure/compiled_schedule.h"

#include <algorithm>
#include <cmath>

#include "schedules/lower.h"
#include "te/interpreter.h"

namespace tilewright {
namespace {

using Tensors = std::map<std::string, Array>;

std::vector<int64_t> estimated_dims(const Shape& shape) {
  return map_each(shape, [](const Index& extent) { return estimate(extent); });
}

/// Runs chains of kernels on the same random inputs.
class Checker {
 public:
  Checker(tuning::Worker& worker, bool is_positive) : worker_(worker), is_positive_(is_positive) {}

  /// The outputs of all the kernels, in logical order.
  Tensors results_of(const std::vector<KernelRun>& chain) {
    results_.clear();
    for (const KernelRun& each : chain) run(each);
    return results_;
  }

 private:
  void run(const KernelRun& run) {
    tuning::Invocation call{run.compiled->object, {}, run.limit_seconds};
    std::vector<const Stage*> outputs;
    tuning::Worker::Results copies;
    for (const auto& [position, layout] : run.compiled->arguments) {
      const Stage& stage = run.kernel->stages[position];
      const auto memory = std::make_shared<tuning::Memory>(
          tuning::Memory{estimate(stored_bytes(stage.tensor, layout))});
      if (stage.is_computed()) {
        outputs.push_back(&stage);
        const Shape shape = layout.physical_shape(stage.tensor.shape());
        copies.emplace_back(memory, Array(stage.tensor.type(), estimated_dims(shape)));
      } else {
        memory->contents = pack(input_for(stage, run.views), layout);
      }
      call.buffers.push_back({memory});
    }
    worker_.run({{{call}}}, copies);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Stage& stage = *outputs[i];
      results_.emplace(stage.name(), unpack(copies[i].second, stage.layout,
                                            estimated_dims(stage.tensor.shape())));
    }
  }

  /// A view cannot get random values, because the other chain may compute it from its operands.
  Array value_of_view(const Stage& view, const Views& views) {
    std::unordered_map<Buffer, Array> operands;
    for (const Buffer& operand : view.operands()) {
      operands.emplace(operand, input_for({operand, Input{}}, &views));
    }
    SizeValues sizes;
    for (const Var& size : view.sizes()) sizes.emplace(size, estimate(size));
    return interpret(view, operands, sizes);
  }

  Array input_for(const Stage& stage, const Views* views) {
    if (const auto* constant = stage.as<Constant>()) return constant->data;
    if (results_.contains(stage.name())) return results_.at(stage.name());
    if (views != nullptr) {
      const auto view = std::ranges::find(views->stages, stage.tensor, &Stage::tensor);
      if (view != views->stages.end()) return value_of_view(*view, *views);
    }
    if (const auto known = inputs_.find(stage.name()); known != inputs_.end()) return known->second;
    const DType type = stage.tensor.type();
    Array data = random_array(type, estimated_dims(stage.tensor.shape()), inputs_.size());
    for (int64_t i = 0; is_positive_ && is_float(type) && i < data.size(); ++i) {
      data.set(i, Scalar::from_real(type, std::abs(data.at(i).real())));
    }
    return inputs_.emplace(stage.name(), data).first->second;
  }

  tuning::Worker& worker_;
  bool is_positive_;
  Tensors inputs_;
  Tensors results_;
};

bool has_nan(const Array& array) {
  return is_float(array.type()) &&
         std::ranges::any_of(array.reals(), [](double value) { return std::isnan(value); });
}

bool are_close(const Array& a, const Array& b) {
  if (std::ranges::equal(std::span(a.data(), a.bytes()), std::span(b.data(), b.bytes())))
    return true;
  if (!is_float(a.type())) return false;
  const std::vector<double> left = a.reals();
  double scale = 0;
  for (const double value : left)
    scale = std::max(scale, std::isfinite(value) ? std::abs(value) : 0);
  const double tolerance = scale * (is_half(a.type()) ? 1e-2 : 1e-4);
  return std::ranges::equal(left, b.reals(), [&](double x, double y) {
    return x == y || std::abs(x - y) <= tolerance || (std::isnan(x) && std::isnan(y));
  });
}

}  // namespace

CompiledSchedule::CompiledSchedule(const Program& kernel, Schedule steps, const Target& target,
                                   const std::function<KernelObject(const Function&)>& build)
    : schedule(std::move(steps)) {
  const Lowered lowered = lower(schedule, "candidate");
  for (const Stage& input : lowered.inputs) {
    arguments.push_back({kernel.position(input.tensor), input.layout});
  }
  for (const Buffer& output : kernel.outputs) {
    arguments.push_back({kernel.position(output), kernel.stage(output).layout});
  }
  object = std::make_shared<KernelObject>(build ? build(lowered.function)
                                                : compile_kernel(lowered.function, target));
}

bool agree(const std::vector<KernelRun>& trusted, const std::vector<KernelRun>& other,
           tuning::Worker& worker) {
  // A root or a logarithm of negative inputs gives NaN, which any wrong code can match.
  for (const bool is_positive : {false, true}) {
    Checker checker(worker, is_positive);
    const Tensors expected = checker.results_of(trusted);
    for (const auto& [name, found] : checker.results_of(other)) {
      if (expected.contains(name) && !are_close(expected.at(name), found)) return false;
    }
    if (std::ranges::none_of(expected, [](const auto& each) { return has_nan(each.second); }))
      break;
  }
  return true;
}

}  // namespace tilewright
