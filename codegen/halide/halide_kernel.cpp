#include "codegen/halide/halide_kernel.h"

#include "codegen/halide/export.h"
#include "ir/error.h"
#include "te/interpreter.h"

namespace tilewright {
namespace {

constexpr int kAlignment = 64;  // That of every Array.

/// Halide 14 takes AMD's Zen 4 and 5 for Sapphire Rapids, and then uses f16 instructions that they
/// lack. The level below has all the same operations on f32 and f64.
Halide::Target host_target() {
  return Halide::get_host_target().without_feature(Halide::Target::AVX512_SapphireRapids);
}

template <typename Work>
void in_halide(const Work& work) {
  try {
    work();
  } catch (const Halide::Error& error) {
    refuse("Halide: {}", error.what());
  }
}

void apply_schedule(HalideExport& exported, const HalideOptions& options) {
  if (options.scheduler == HalideScheduler::Plain) {
    for (Halide::Func& stage : exported.stages) stage.compute_root();
    return;
  }
  Halide::load_plugin(
      fmt::format("{}/libautoschedule_{}.so", TILEWRIGHT_HALIDE_PLUGINS,
                  options.scheduler == HalideScheduler::Adams2019 ? "adams2019" : "mullapudi2016"));
  const Halide::MachineParams machine(options.threads, options.last_level_cache_bytes,
                                      Halide::MachineParams::generic().balance);
  exported.pipeline.auto_schedule(std::string(to_string(options.scheduler)), host_target(),
                                  machine);
}

}  // namespace

struct HalideKernel::State {
  Program program;
  HalideExport exported;
  Halide::Target target = host_target().with_feature(Halide::Target::JIT);
  /// Owns the memory of the bound buffers.
  std::vector<Array> arrays = {};
  std::optional<Halide::Realization> outputs = {};
};

std::string_view to_string(HalideScheduler scheduler) {
  switch (scheduler) {
    case HalideScheduler::Adams2019: return "Adams2019";
    case HalideScheduler::Mullapudi2016: return "Mullapudi2016";
    default: return "plain";
  }
}

HalideKernel::HalideKernel(const Program& program, const HalideOptions& options) {
  in_halide([&] {
    state_ = std::make_unique<State>(State{program, export_to_halide(program, options.floats)});
    HalideExport& exported = state_->exported;
    for (Halide::ImageParam& input : exported.inputs) input.set_host_alignment(kAlignment);
    for (const Halide::Func& output : exported.pipeline.outputs()) {
      output.output_buffer().set_host_alignment(kAlignment);
    }
    apply_schedule(exported, options);
    // LLVM would spend seconds on unrolling loops that were meant to be plain.
    state_->target.set_feature(Halide::Target::DisableLLVMLoopOpt,
                               options.scheduler == HalideScheduler::Plain);
    exported.pipeline.compile_jit(state_->target);
  });
}

HalideKernel::~HalideKernel() = default;

std::vector<Array> HalideKernel::bind(const std::vector<Array>& inputs) {
  const Program& program = state_->program;
  std::vector<Buffer> declared;
  for (const Stage& stage : program.stages) {
    if (stage.as<Input>() != nullptr) declared.push_back(stage.tensor);
  }
  const SizeValues sizes = bind_sizes(declared, inputs);
  const std::vector<int64_t> numbers = evaluate_shape(as_indices(program.sizes()), sizes);
  std::vector<Array> outputs = map_each(program.outputs, [&](const Buffer& output) {
    return Array(output.type(), evaluate_shape(output.shape(), sizes));
  });

  HalideExport& exported = state_->exported;
  for (size_t i = 0; i < numbers.size(); ++i) exported.sizes[i].set(static_cast<int>(numbers[i]));
  for (size_t i = 0; i < inputs.size(); ++i) exported.inputs[i].set(halide_view(inputs[i]));
  std::vector<Halide::Buffer<>> views = map_each(outputs, halide_view);
  state_->outputs.emplace(views);
  state_->arrays = inputs;
  append(state_->arrays, outputs);
  return outputs;
}

void HalideKernel::run() {
  ensure(state_->outputs.has_value(), "a kernel is bound before it runs");
  in_halide([&] { state_->exported.pipeline.realize(*state_->outputs, state_->target); });
}

void HalideKernel::drop_checks() {
  state_->target.set_features({Halide::Target::NoAsserts, Halide::Target::NoBoundsQuery});
  in_halide([&] { state_->exported.pipeline.compile_jit(state_->target); });
}

std::string halide_host_target() { return host_target().to_string(); }

}  // namespace tilewright
