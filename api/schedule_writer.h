// Writing a schedule from C++. Each method adds the step of the same name; docs/schedules.md
// describes them. Steps are checked when the pipeline is compiled.
//
//   pipeline.schedule(y).split("i", 32, "io", "ii").parallel("io")     split(y.i, 32) -> io, ii
//       .stage(rows).compute_at(y, "ii").store_at(y, "io");            parallel(y.io)
//                                                                      compute_at(rows, y.ii)
//                                                                      store_at(rows, y.io)
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "schedules/step.h"
#include "te/tensor.h"

namespace tilewright {

struct DefinedModel;

/// A tensor, or the name of a stage that has no handle, such as "y_sum" or one that a step makes.
using StageRef = std::variant<std::string, Tensor>;

/// Adds steps to one kernel's schedule. They apply to the current stage, at first the result.
class ScheduleWriter {
 public:
  /// Continues the schedule of `result`, or starts it.
  ScheduleWriter(std::shared_ptr<DefinedModel> model, const StageRef& result);

  /// Makes another stage the current one.
  ScheduleWriter& stage(const StageRef& stage);
  [[nodiscard]] const std::string& current_stage() const { return stage_; }

  ScheduleWriter& split(std::string loop, int64_t factor, std::string outer, std::string inner);
  ScheduleWriter& fuse(std::initializer_list<std::string> loops, std::string fused);
  ScheduleWriter& reorder(std::initializer_list<std::string> loops);
  ScheduleWriter& vectorize(std::string loop);
  ScheduleWriter& unroll(std::string loop);
  ScheduleWriter& parallel(std::string loop);
  ScheduleWriter& compute_at(const StageRef& host, std::string loop);
  ScheduleWriter& store_at(const StageRef& host, std::string loop);
  /// store_at(STAGE, root)
  ScheduleWriter& store_at_root();
  ScheduleWriter& rfactor(std::string loop, int64_t factor, std::string partial);
  /// inline(STAGE)
  ScheduleWriter& compute_inline();
  /// The current stage is the reader.
  ScheduleWriter& cache_read(const StageRef& tensor, std::string copy);
  ScheduleWriter& cache_write(std::string local);
  /// `parts` as in the text form: "1/8, 0, 1%8".
  ScheduleWriter& layout(std::string_view parts);
  /// `loop` is one of the current stage's.
  ScheduleWriter& prefetch(const StageRef& tensor, std::string loop);
  ScheduleWriter& bind(std::string loop, steps::Bind::To to);
  ScheduleWriter& as_matrix(int64_t rows, int64_t columns, int64_t depth, std::string product);
  ScheduleWriter& double_buffer();
  ScheduleWriter& copy_async(int64_t buffers = 2);
  ScheduleWriter& swizzle();
  ScheduleWriter& partition(int64_t parts, const std::string& owner);
  ScheduleWriter& tensorize(std::string loop);

  /// Any step, whatever the current stage.
  ScheduleWriter& add(Step step);
  /// Steps in the text form, one on a line. `#` starts a comment.
  ScheduleWriter& add(std::string_view text);

 private:
  std::shared_ptr<DefinedModel> model_;
  std::string stage_;
  size_t position_;
};

}  // namespace tilewright
