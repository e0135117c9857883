#include "api/pipeline.h"

#include <cmath>

#include "codegen/llvm/targets.h"
#include "driver/compile/backward_model.h"
#include "driver/compile/build_model.h"
#include "driver/compile/defined_model.h"
#include "driver/compile/listings.h"
#include "driver/compile/user_schedules/schedule_text.h"
#include "frontends/te/parser.h"
#include "ir/large_stack.h"
#include "runtime/team.h"

namespace tilewright {
namespace {

/// Plans and builds the model, and returns what `use` makes of the two.
template <typename Use>
auto with_build(const ModelOptions& options, const Use& use) {
  return run_on_large_stack([&] {
    const Target target = resolve_target(options.target, options.threads);
    const ModelPlan plan = plan_model(options, target);
    return use(plan, build_model(plan, target, options));
  });
}

}  // namespace

Pipeline::Pipeline(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs)
    : model_(std::make_shared<DefinedModel>(
          run_on_large_stack([&] { return define_model(inputs, outputs); }))) {}

Pipeline::Pipeline(DefinedModel model, std::filesystem::path file, Samples samples)
    : model_(std::make_shared<DefinedModel>(std::move(model))),
      file_(std::move(file)),
      samples_(std::move(samples)) {}

Pipeline Pipeline::load(const std::filesystem::path& file, const ImportOptions& options) {
  return {DefinedModel{run_on_large_stack([&] { return load_model(file, options); })}, file,
          options.samples};
}

Pipeline::Pipeline(const Pipeline& other) : Pipeline(*other.model_, other.file_, other.samples_) {}

Pipeline& Pipeline::operator=(const Pipeline& other) {
  if (this == &other) return *this;
  model_ = std::make_shared<DefinedModel>(*other.model_);
  file_ = other.file_;
  samples_ = other.samples_;
  return *this;
}

ScheduleWriter Pipeline::schedule(const StageRef& result) { return {model_, result}; }

void Pipeline::add_schedules(std::string_view text) {
  append(model_->schedules, te::parse_schedules(text));
}

Executable Pipeline::jit(const PipelineOptions& options) const {
  return with_build(model_options(options), [&](const Plan& /*plan*/, const Build& build) {
    return Executable(build, options.threads);
  });
}

CompileResult Pipeline::write_library(const std::filesystem::path& stem,
                                      const PipelineOptions& options) const {
  return run_on_large_stack([&] { return compile_model(model_options(options), stem); });
}

TuneResult Pipeline::tune(double seconds, const PipelineOptions& options,
                          const std::function<void(const TuneProgress&)>& on_progress,
                          const TuneControls& controls) const {
  if (!std::isfinite(seconds) || seconds <= 0) {
    refuse("cannot tune for {} seconds; give a positive number", seconds);
  }
  if (options.database.empty()) refuse("tuning needs a file for its records; set `database`");
  return run_on_large_stack(
      [&] { return tune_model(model_options(options), seconds, on_progress, controls); });
}

BenchResult Pipeline::bench(const BenchOptions& bench, const PipelineOptions& options) const {
  return run_on_large_stack([&] { return bench_model(model_options(options), bench); });
}

std::vector<std::filesystem::path> Pipeline::files() const {
  std::vector<std::filesystem::path> files = model_->data_files;
  if (!file_.empty()) files.insert(files.begin(), file_);
  return files;
}

const Model& Pipeline::model() const { return *model_; }

void Pipeline::require(SizeCheck check) {
  ensure(compares_sizes(check.condition), "a check of a pipeline compares sizes");
  model_->program.checks.push_back(std::move(check));
}

Pipeline Pipeline::backward(const std::vector<size_t>& positions) const {
  return {DefinedModel{run_on_large_stack([&] { return backward_model(*model_, positions); })},
          file_, samples_};
}

std::string Pipeline::loops(const PipelineOptions& options) const {
  ModelOptions listed = model_options(options);
  listed.listings.loops = true;
  return with_build(listed, [](const Plan& plan, const Build& build) {
    return listing(plan, build.model, &KernelObject::loops, "#");
  });
}

std::string Pipeline::schedule_text(const PipelineOptions& options) const {
  return with_build(model_options(options), print_schedules);
}

ModelOptions Pipeline::model_options(const PipelineOptions& options) const {
  if (options.threads < 0 || options.threads > TW_MAX_THREADS) {
    refuse("cannot use {} threads; give 1 to {}, or 0 for all available cores", options.threads,
           int{TW_MAX_THREADS});
  }
  return {.model = file_,
          .import = {.samples = samples_},
          .target = options.target,
          .threads = options.threads,
          .database = options.database,
          .optimize = options.optimize,
          .definition = model_,
          .winograd = options.winograd,
          .bf16 = options.bf16};
}

}  // namespace tilewright
