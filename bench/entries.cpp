#include "bench/entries.h"

#include <memory>

#include "autotune/tuner.h"
#include "codegen/compiled_kernel.h"
#include "codegen/library/loaded_model.h"
#include "driver/commands/tune.h"
#include "driver/compile/build_model.h"
#include "driver/compile/plan_model.h"
#include "schedules/cpu/space.h"
#include "schedules/lower.h"

namespace tilewright {
namespace {

Array random_input(const Buffer& tensor, uint64_t seed) {
  return random_array(tensor.type(), constant_dims(tensor.shape()), seed);
}

Schedule schedule_for(const Program& program, const Rules& rules) {
  Database database(rules.database, /*may_be_new=*/false);
  if (rules.tune_seconds > 0 && !database.find(program, rules.target)) {
    const auto outline = [&](const tuning::PlanConfig&) { return tuning::PlanOutline{{program}}; };
    tune_plans({"", outline}, database, {rules.target, rules.tune_seconds});
  }
  return database.find(program, rules.target).value_or(default_schedule(program, rules.target));
}

CompiledModel compile_model(const ModelOptions& options, const Rules& rules) {
  const auto build = [&] {
    return build_model(plan_model(options, rules.target), rules.target, options);
  };
  const Build recorded = build();
  if (rules.tune_seconds == 0 || recorded.summary.kernels_without_record == 0)
    return recorded.model;
  tune_model(options, rules.tune_seconds);
  return build().model;
}

}  // namespace

Entry enter_kernel(const Program& program, const Rules& rules) {
  const Lowered lowered = lower(schedule_for(program, rules), "kernel");
  std::vector<Array> inputs;
  const std::vector<Array> packed = map_each(lowered.inputs, [&](const Stage& stage) {
    if (const auto* constant = stage.as<Constant>()) return pack(constant->data, stage.layout);
    return pack(inputs.emplace_back(random_input(stage.tensor, inputs.size())), stage.layout);
  });
  const Buffer& stored = lowered.function.outputs.front();
  const Array output(stored.type(), constant_dims(stored.shape()));
  const auto kernel = std::make_shared<CompiledKernel>(
      compile_kernel(lowered.function, rules.target), rules.target.threads);
  kernel->bind(packed, {output});
  const auto result = [output, last = program.stage(program.outputs.front())] {
    return unpack(output, last.layout, constant_dims(last.tensor.shape()));
  };
  return {program, inputs, {"Tilewright", [=] { kernel->run(); }, result}};
}

Runner enter_pipeline(const Pipeline& pipeline, const std::vector<Array>& inputs,
                      const Rules& rules) {
  const PipelineOptions options{.threads = rules.target.threads, .database = rules.database};
  if (rules.tune_seconds > 0 && pipeline.jit(options).summary().kernels_without_record > 0) {
    pipeline.tune(rules.tune_seconds, options);
  }
  const Executable code = pipeline.jit(options);
  Array output = code.run({inputs.begin(), inputs.end()}).front();
  return {"Tilewright", [=]() mutable { code.run({inputs.begin(), inputs.end()}, {output}); },
          [=] { return output; }};
}

Entry enter_model(const std::string& name, const Rules& rules) {
  ModelOptions options;
  options.model = std::filesystem::path(TILEWRIGHT_KERNELS) / (name + ".te");
  options.threads = rules.target.threads;
  options.database = rules.database;
  const Model source = load_model(options.model);
  uint64_t seed = 0;
  const std::vector<Array> inputs =
      map_each(source.inputs, [&](const Port& port) { return random_input(port.tensor, ++seed); });
  const auto model = std::make_shared<LoadedModel>(compile_model(options, rules));
  // Unlike `run`, `time_run` makes no copy of the outputs.
  return {
      source.program,
      inputs,
      {"Tilewright", [=] { model->time_run(inputs); }, [=] { return model->run(inputs).front(); }}};
}

}  // namespace tilewright
