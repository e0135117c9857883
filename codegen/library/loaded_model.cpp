#include "codegen/library/loaded_model.h"

#include <chrono>
#include <cstring>
#include <numeric>

#include "codegen/gpu/device.h"
#include "codegen/llvm/targets.h"
#include "ir/error.h"
#include "runtime/context.h"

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

SizeValues LoadedModel::sizes() const {
  SizeValues sizes;
  for (const auto& [size, value] : tables_.size_values)
    sizes.emplace(size, context_->values[value]);
  return sizes;
}

template <typename Observer>
void LoadedModel::observe(const std::vector<Array>& inputs, Observer observer) {
  tw_observer* forward = [](void* data, int64_t step, int has_run) {
    (*static_cast<Observer*>(data))(static_cast<size_t>(step), has_run != 0);
  };
  tw_observe(context_.get(), forward, &observer);
  const auto stop = [](tw_context* context) { tw_observe(context, nullptr, nullptr); };
  const std::unique_ptr<tw_context, decltype(stop)> observed(context_.get(), stop);
  call(inputs);
}

void LoadedModel::trace(const std::vector<Array>& inputs,
                        const std::function<void(size_t, const BufferReader&)>& visit) {
  const BufferReader read = [&](size_t buffer, Array& to) {
    tw_context* context = context_.get();
    const auto bytes = static_cast<int64_t>(to.bytes());
    if (bytes > 0 &&
        context->engine->read(context, to.data(), context->arguments[buffer], bytes) != TW_OK)
      throw UserError(tw_error(context));
  };
  std::vector<bool> is_seen(tables_.steps.size());
  std::exception_ptr failure;
  observe(inputs, [&](size_t step, bool has_run) {
    if (!has_run || is_seen[step] || failure) return;
    is_seen[step] = true;
    try {
      visit(step, read);
    } catch (...) {
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

std::vector<double> LoadedModel::time_calls(const std::vector<Array>& inputs) {
  if (tables_.totals.compute_capability != 0) return time_calls_on_gpu(inputs);
  std::vector<double> seconds(tables_.steps.size());
  Clock::time_point start;
  observe(inputs, [&](size_t step, bool has_run) {
    const Clock::time_point now = Clock::now();
    if (has_run) seconds[step] += std::chrono::duration<double>(now - start).count();
    start = now;
  });
  return seconds;
}

/// A loop could take any number of events, so the first run of each call stands for all of them.
std::vector<double> LoadedModel::time_calls_on_gpu(const std::vector<Array>& inputs) {
  std::vector<double> runs(tables_.steps.size());
  std::vector<size_t> timed;
  gpu::EventClock clock(*tw_gpu_of(context_.get()), 2 * runs.size());
  observe(inputs, [&](size_t step, bool has_run) {
    if (runs[step] == 0) clock.mark((2 * timed.size()) + (has_run ? 1 : 0));
    if (has_run && runs[step]++ == 0) timed.push_back(step);
  });
  const std::vector<double> intervals = clock.intervals();
  for (size_t i = 0; i < timed.size(); ++i) runs[timed[i]] *= intervals[2 * i];
  return runs;
}

double LoadedModel::time_run(const std::vector<Array>& inputs) {
  if (tables_.totals.compute_capability != 0 && tables_.phases.size() == 1 &&
      !tables_.steps.empty()) {
    // With no event between them, the launches are one graph.
    gpu::EventClock clock(*tw_gpu_of(context_.get()), 2);
    observe(inputs, [&](size_t step, bool has_run) {
      if (step == (has_run ? tables_.steps.size() - 1 : 0)) clock.mark(has_run ? 1 : 0);
    });
    return clock.intervals().front();
  }
  if (tables_.totals.compute_capability != 0) {
    const std::vector<double> seconds = time_calls(inputs);
    return std::reduce(seconds.begin(), seconds.end());
  }
  const Clock::time_point start = Clock::now();
  call(inputs);
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::vector<tw_tensor> LoadedModel::call(const std::vector<Array>& inputs) {
  const auto describe = [](const Array& a) { return as_tensor(a.type(), a.dims(), a.data()); };
  std::vector<tw_tensor> outputs(outputs_.size());
  call(map_each(inputs, describe), outputs);
  return outputs;
}

void LoadedModel::call(const std::vector<tw_tensor>& inputs, std::vector<tw_tensor>& outputs) {
  if (tw_call(context_.get(), inputs.data(), static_cast<int>(inputs.size()), outputs.data(),
              static_cast<int>(outputs.size())) != TW_OK) {
    throw UserError(tw_error(context_.get()));
  }
}

}  // namespace tilewright
