// A program, and the steps that have been applied to it.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/stmt.h"
#include "schedules/step.h"
#include "te/stage.h"

namespace tilewright {

struct Loop {
  std::string name;
  bool is_reduced = false;
  LoopKind kind = LoopKind::Serial;
  /// The step that chose `kind`, or made the loop; -1 for an untouched axis.
  int step = -1;
};

/// A stage and how it is to be computed. Extents are not here: they follow from where the stage
/// is attached, which `plan_nests` works out.
struct ScheduledStage {
  struct Attachment {
    LoopName loop;
    int step;
  };
  struct StorageScope {
    std::optional<LoopName> loop;
    int step;
  };
  struct Hint {
    std::string tensor;
    std::string loop;
    int step;
  };

  struct Doubling {
    bool is_async;
    int64_t buffers;
    int step;
  };

  /// A tensor that the stage's loops compute: one member of its definition's tuple.
  struct Result {
    std::string name;
    Buffer tensor;
    Layout layout;
    size_t member;
  };

  Stage stage;
  /// The names that steps use for the stage, and for its axes followed by its reduced axes.
  std::string name;
  std::vector<std::string> axis_names;

  /// How the axes became `loops`, in order.
  std::vector<std::variant<steps::Split, steps::Fuse>> history;
  /// Outermost first.
  std::vector<Loop> loops;
  std::optional<Attachment> attachment;
  /// Set if the stage has a rolling buffer.
  std::optional<StorageScope> storage_scope;
  std::vector<Hint> prefetches;
  /// Set if the stage is fetched ahead.
  std::optional<Doubling> doubling = {};
  /// The name that `tensorize` gave, if any.
  std::string instruction = {};
  /// The further results of a reduction or a scan. Steps reach them only through this stage.
  std::vector<Result> other_results = {};
  /// The step that swizzles its storage, if one does.
  std::optional<int> swizzle_step = {};
  std::optional<steps::Partition> partition = {};

  /// Its own tensor, and then the others.
  [[nodiscard]] std::vector<Result> results() const;
  [[nodiscard]] bool computes(const Buffer& tensor) const;

  /// Whether it reads inside loops that no step can name, as a scatter and a sort do.
  [[nodiscard]] bool has_own_loops() const {
    return stage.as<Scatter>() != nullptr || stage.as<Sort>() != nullptr;
  }
  /// For a scan: the loop over its steps.
  [[nodiscard]] std::optional<std::string> step_loop() const;
};

/// `stage` with one serial loop for each axis.
ScheduledStage unscheduled(Stage stage, std::string name);

class Schedule {
 public:
  /// The plain schedule: each stage in a serial nest of its own. Steps call stages and axes by
  /// their own names, made into distinct identifiers where they are not.
  explicit Schedule(const Program& program);

  /// Honours the step, or throws ScheduleError and stays as it was. What depends on extents or on
  /// later steps is checked by `lower`, which names the step too.
  Schedule& apply(const Step& step);
  Schedule& apply(const std::vector<Step>& more);

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  /// In an order that can run. Inlined stages are gone. A carry is a map here, and the one thing
  /// that reads a later stage.
  [[nodiscard]] const std::vector<ScheduledStage>& stages() const { return stages_; }
  [[nodiscard]] const std::vector<Buffer>& outputs() const { return outputs_; }
  /// Whether any result of `stage` is an output.
  [[nodiscard]] bool is_output(const ScheduledStage& stage) const;
  /// The program's symbolic sizes, in its order.
  [[nodiscard]] const std::vector<Var>& sizes() const { return sizes_; }

  /// Null if there is none.
  [[nodiscard]] const ScheduledStage* find(const std::string& name) const;
  /// The stage that gives or computes `tensor`.
  [[nodiscard]] const ScheduledStage& stage(const Buffer& tensor) const;
  /// The stages that read any result of that stage.
  [[nodiscard]] std::vector<const ScheduledStage*> readers_of(const Buffer& tensor) const;
  /// For a stage that is part of a scan's step: the loop at which it is computed unless a step
  /// moves it further in.
  [[nodiscard]] std::optional<LoopName> step_loop_around(const ScheduledStage& stage) const;

  /// Throws the ScheduleError "step 7, vectorize(conv.w): REASON".
  [[noreturn]] void reject(int step, const std::string& reason) const;

 private:
  friend class StepApplier;

  std::vector<ScheduledStage> stages_;
  std::vector<Buffer> outputs_;
  std::vector<Var> sizes_;
  std::vector<Step> steps_;
};

}  // namespace tilewright
