#include "codegen/library/loaded_model.h"

#include <chrono>
#include <cstring>
#include <numeric>

#include "codegen/gpu/device.h"
#include "codegen/llvm/targets.h"
#include "ir/error.h"

namespace tilewright {
namespace {

using Clock = std::chrono::steady_clock;

}  // namespace

tw_tensor as_tensor(DType type, const std::vector<int64_t>& dims, const void* data) {
  return {.data = const_cast<void*>(data),
          .device_type = TW_DEVICE_CPU,
          .ndim = static_cast<int32_t>(dims.size()),
          .type_code = dlpack_code(type),
          .type_bits = static_cast<uint8_t>(byte_size(type) * 8),
          .type_lanes = 1,
          .shape = const_cast<int64_t*>(dims.data())};
}

LoadedModel::LoadedModel(const CompiledModel& model, std::optional<int> threads)
    : outputs_(model.outputs), weights_(model.weights.packed()), tables_(make_tables(model)) {
  check_runs_here(model.target);
  for (const KernelObject& object : model.kernels) {
    kernels_.push_back(code_.emplace_back(object).function());
  }
  model_ = {.totals = &tables_.totals,
            .ports = tables_.ports.data(),
            .symbols = tables_.symbols.data(),
            .formulas = tables_.formulas.data(),
            .steps = tables_.steps.data(),
            .phases = tables_.phases.data(),
            .lists = tables_.lists.data(),
            .text = tables_.text.data(),
            .kernels = kernels_.data(),
            .weights = reinterpret_cast<const char*>(weights_.data()),
            .engine = model.target.is_gpu() ? tw_cuda_engine : tw_host_engine};
  context_.reset(tw_create(&model_, threads.value_or(model.target.threads)));
  if (!context_) throw UserError(tw_error(nullptr));
}

std::vector<Array> LoadedModel::run(const std::vector<Array>& inputs) {
  return copy_out(call(inputs));
}

void LoadedModel::synchronize() {
  if (tables_.totals.compute_capability != 0 && tw_synchronize(context_.get()) != TW_OK) {
    throw UserError(tw_error(context_.get()));
  }
}

std::vector<Array> LoadedModel::copy_out(const std::vector<tw_tensor>& outputs) const {
  std::vector<Array> results;
  for (const tw_tensor& output : outputs) {
    Array result(outputs_[results.size()].type(), {output.shape, output.shape + output.ndim});
    std::memcpy(result.data(), output.data, result.bytes());
    results.push_back(std::move(result));
  }
  return results;
}

std::vector<double> LoadedModel::time_calls(const std::vector<Array>& inputs) {
  if (tables_.totals.compute_capability != 0) {
    gpu::EventClock clock(*tw_gpu_of(context_.get()), tables_.steps.size() + 1);
    call(
        inputs, [](void* data, int64_t step) { static_cast<gpu::EventClock*>(data)->mark(step); },
        &clock);
    return clock.intervals();
  }
  std::vector<Clock::time_point> marks(tables_.steps.size() + 1);
  tw_observer* mark = [](void* data, int64_t step) {
    static_cast<Clock::time_point*>(data)[step] = Clock::now();
  };
  call(inputs, mark, marks.data());
  std::vector<double> seconds(tables_.steps.size());
  for (size_t i = 0; i < seconds.size(); ++i) {
    seconds[i] = std::chrono::duration<double>(marks[i + 1] - marks[i]).count();
  }
  return seconds;
}

double LoadedModel::time_run(const std::vector<Array>& inputs) {
  if (tables_.totals.compute_capability != 0) {
    const std::vector<double> seconds = time_calls(inputs);
    return std::reduce(seconds.begin(), seconds.end());
  }
  const Clock::time_point start = Clock::now();
  call(inputs);
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::vector<tw_tensor> LoadedModel::call(const std::vector<Array>& inputs, tw_observer* observer,
                                         void* data) {
  const auto describe = [](const Array& a) { return as_tensor(a.type(), a.dims(), a.data()); };
  std::vector<tw_tensor> outputs(outputs_.size());
  call(map_each(inputs, describe), outputs, observer, data);
  return outputs;
}

void LoadedModel::call(const std::vector<tw_tensor>& inputs, std::vector<tw_tensor>& outputs,
                       tw_observer* observer, void* data) {
  tw_observe(context_.get(), observer, data);
  if (tw_call(context_.get(), inputs.data(), static_cast<int>(inputs.size()), outputs.data(),
              static_cast<int>(outputs.size())) != TW_OK) {
    throw UserError(tw_error(context_.get()));
  }
}

}  // namespace tilewright
