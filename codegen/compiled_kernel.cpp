#include "codegen/compiled_kernel.h"

#include "codegen/gpu/device.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "schedules/lower.h"

namespace tilewright {
namespace {

void check_arrays(const std::vector<Buffer>& buffers, const std::vector<Array>& arrays,
                  const SizeValues& sizes) {
  if (arrays.size() != buffers.size()) {
    refuse("{} arrays were given where the kernel takes {}", arrays.size(), buffers.size());
  }
  for (size_t i = 0; i < buffers.size(); ++i) {
    const Buffer& buffer = buffers[i];
    const int64_t count = evaluate_shape({element_count(buffer.shape())}, sizes)[0];
    if (arrays[i].type() == buffer.type() && arrays[i].size() == count) continue;
    refuse("the array for {} is {}, but {} is expected", quote(buffer.name()),
           describe_type(arrays[i].type(), arrays[i].shape()),
           describe_type(buffer.type(), buffer.shape()));
  }
}

/// Each tensor has memory of its own.
void run_on_gpu(const KernelObject& object, const Target& target, const std::vector<Array>& inputs,
                std::vector<Array>& outputs, const SizeValues& sizes) {
  gpu::Device device(target.sm);
  std::vector<gpu::Device::Memory> memory;
  for (const Array& input : inputs) {
    device.upload(memory.emplace_back(device.allocate(input.bytes())).get(), input.data(),
                  input.bytes());
  }
  for (const Array& output : outputs) memory.push_back(device.allocate(output.bytes()));
  const auto buffers = map_each(memory, [](const auto& block) -> void* { return block.get(); });
  const gpu::Device::Memory scratch =
      device.allocate(evaluate_shape({object.shared_scratch_bytes}, sizes)[0]);
  const gpu::Device::Kernel kernel = device.load(object);
  device.start(kernel, buffers.data(), evaluate_shape(as_indices(object.sizes), sizes).data(),
               scratch.get());
  if (const int64_t check = device.finish(); check != 0)
    throw UserError(object.check_messages.at(check - 1));
  for (size_t i = 0; i < outputs.size(); ++i) {
    device.download(outputs[i].data(), memory[inputs.size() + i].get(), outputs[i].bytes());
  }
}

}  // namespace

CompiledKernel::CompiledKernel(KernelObject object, int threads)
    : object_(std::move(object)), code_(object_), team_(threads, 0) {}

void CompiledKernel::bind(const std::vector<Array>& inputs, const std::vector<Array>& outputs,
                          const SizeValues& sizes) {
  check_arrays(object_.inputs, inputs, sizes);
  check_arrays(object_.outputs, outputs, sizes);
  sizes_ = evaluate_shape(as_indices(object_.sizes), sizes);
  scratch_ = Array(DType::U8, evaluate_shape({object_.shared_scratch_bytes}, sizes));
  team_ = Team(team_.threads(), evaluate_shape({object_.thread_scratch_bytes}, sizes)[0]);
  arrays_ = inputs;
  append(arrays_, outputs);
  buffers_.clear();
  for (Array& array : arrays_) buffers_.push_back(array.data());
}

void CompiledKernel::run() {
  ensure(!buffers_.empty(), "bind comes before run");
  int64_t failed_check = 0;
  team_.run([&](tw_team& team) {
    char* scratch = reinterpret_cast<char*>(scratch_.data());
    code_.function()(buffers_.data(), sizes_.data(), scratch, &team);
    failed_check = std::exchange(team.failed_check, 0);
  });
  if (failed_check != 0) throw UserError(object_.check_messages.at(failed_check - 1));
}

std::vector<Array> compile_and_run(const Schedule& schedule, const Target& target,
                                   const std::vector<Array>& inputs) {
  std::vector<Buffer> declared;
  for (const ScheduledStage& scheduled : schedule.stages()) {
    if (scheduled.stage.as<Input>() != nullptr) declared.push_back(scheduled.stage.tensor);
  }
  const SizeValues sizes = bind_sizes(declared, inputs);
  const Lowered lowered = lower(schedule, "kernel");
  const std::vector<Array> packed = map_each(lowered.inputs, [&](const Stage& stage) {
    if (const auto* constant = stage.as<Constant>()) return pack(constant->data, stage.layout);
    const auto position = std::ranges::find(declared, stage.tensor) - declared.begin();
    return pack(inputs.at(position), stage.layout);
  });
  std::vector<Array> outputs = map_each(lowered.function.outputs, [&](const Buffer& output) {
    return Array(output.type(), evaluate_shape(output.shape(), sizes));
  });

  KernelObject object = compile_kernel(lowered.function, target);
  if (target.is_gpu()) {
    run_on_gpu(object, target, packed, outputs, sizes);
  } else {
    CompiledKernel kernel(std::move(object), target.threads);
    kernel.bind(packed, outputs, sizes);
    kernel.run();
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Stage& stage = schedule.stage(schedule.outputs()[i]).stage;
    outputs[i] = unpack(outputs[i], stage.layout, evaluate_shape(stage.tensor.shape(), sizes));
  }
  return outputs;
}

}  // namespace tilewright
