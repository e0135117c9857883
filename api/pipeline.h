// Tensors to compute from inputs: what a kernel file is, for a C++ program. It goes through the
// same passes and commands as a file does.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "api/executable.h"
#include "api/schedule_writer.h"
#include "driver/commands/bench.h"
#include "driver/commands/compile.h"
#include "driver/commands/tune.h"

namespace tilewright {

/// The flags of the command line that also apply to a pipeline.
struct PipelineOptions {
  /// --target
  std::string target = "host";
  /// --threads: 0 for all available cores.
  int threads = 0;
  /// --db: tuning records. Empty for none.
  std::filesystem::path database = {};
  /// False for -O0.
  bool optimize = true;
  /// False for --no-winograd.
  bool winograd = true;
  /// True for --bf16.
  bool bf16 = false;
};

/// Whatever is refused throws a UserError. A copy starts with the same schedules, and then goes its
/// own way.
class Pipeline {
 public:
  /// `inputs` are placeholders. Calls take both lists in this order.
  Pipeline(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs);
  /// Reads any file that the command line does, with the schedules in it.
  static Pipeline load(const std::filesystem::path& file, const ImportOptions& options = {});

  Pipeline(const Pipeline& other);
  Pipeline& operator=(const Pipeline& other);

  /// Starts or continues the schedule of the kernel that ends in `result`.
  ScheduleWriter schedule(const StageRef& result);
  /// Adds whole `schedule NAME { ... }` blocks, such as those of `schedule_text`.
  void add_schedules(std::string_view text);

  [[nodiscard]] Executable jit(const PipelineOptions& options = {}) const;

  // NOLINTBEGIN(modernize-use-nodiscard): these two are called for the files that they write.
  /// With `stem` as DIR/NAME, writes NAME.h, NAME.a and NAME.so; for the target `c`, NAME.h and
  /// NAME.c.
  CompileResult write_library(const std::filesystem::path& stem,
                              const PipelineOptions& options = {}) const;
  /// Appends to `options.database`. Kernels with a user schedule are left alone.
  TuneResult tune(double seconds, const PipelineOptions& options,
                  const std::function<void(const TuneProgress&)>& on_progress = nullptr,
                  const TuneControls& controls = {}) const;
  // NOLINTEND(modernize-use-nodiscard)

  [[nodiscard]] BenchResult bench(const BenchOptions& bench,
                                  const PipelineOptions& options = {}) const;

  /// What `--emit loops` and `--emit schedule` write.
  [[nodiscard]] std::string loops(const PipelineOptions& options = {}) const;
  [[nodiscard]] std::string schedule_text(const PipelineOptions& options = {}) const;

  /// The file that it was read from, and then those of its weights. None if it was defined.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;

  // These serve the Python package.
  [[nodiscard]] const Model& model() const;
  /// Makes every call fail whose sizes do not pass `check`.
  void require(SizeCheck check);
  /// See driver/compile/backward_model.h.
  [[nodiscard]] Pipeline backward(const std::vector<size_t>& positions) const;
  [[nodiscard]] ModelOptions model_options(const PipelineOptions& options) const;

 private:
  using Samples = decltype(ImportOptions::samples);

  Pipeline(DefinedModel model, std::filesystem::path file, Samples samples);

  std::shared_ptr<DefinedModel> model_;
  std::filesystem::path file_;  // For messages. Empty if the model was not read from one.
  Samples samples_;
};

}  // namespace tilewright
