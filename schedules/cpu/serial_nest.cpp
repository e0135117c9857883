#include "schedules/cpu/serial_nest.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "ir/error.h"
#include "ir/growth.h"
#include "schedules/common/stage_loops.h"
#include "schedules/cpu/register_tile.h"
#include "schedules/cpu/workload.h"
#include "schedules/nest.h"
#include "te/contraction.h"

namespace tilewright {
namespace {

/// Where the loop over an axis goes, if the stage has one to place.
enum class Place : uint8_t { None, Outside, Inside };

const Stage* contraction_in_step(const Schedule& schedule) {
  const auto found = std::ranges::find_if(schedule.stages(), [&](const ScheduledStage& each) {
    return is_contraction(each.stage) && schedule.step_loop_around(each);
  });
  return found != schedule.stages().end() ? &found->stage : nullptr;
}

Place place_of(const Schedule& schedule, const ScheduledStage& stage, size_t axis) {
  const auto* scan = stage.stage.as<Scan>();
  const bool is_mixed = scan != nullptr && !contains(scan->free_axes, axis);
  if (stage.stage.tensor.shape()[axis] == 1 && !is_mixed) return Place::None;
  if (const auto* scatter = stage.stage.as<Scatter>()) {
    return scatter->is_free(axis) ? Place::Outside : Place::None;
  }
  if (const auto* sort = stage.stage.as<Sort>()) {
    return axis != sort->axis ? Place::Outside : Place::None;
  }
  if (axis == scan->step) return Place::None;
  if (is_mixed || stage.attachment) return Place::Inside;
  // The rows of a contraction share its weights, so a step keeps them together. So it does with
  // rows that follow each other in memory.
  const bool is_within_step =
      axis > scan->step && std::cmp_less(axis + 1, stage.stage.tensor.rank());
  return contraction_in_step(schedule) != nullptr || is_within_step ? Place::Inside
                                                                    : Place::Outside;
}

/// A state of up to this many vectors stays in registers.
constexpr int64_t kMostStateVectors = 8;
/// Strips narrower than a pair of cache lines would have the threads fight over them.
constexpr int64_t kNarrowestStripBytes = 128;
constexpr int64_t kLeastRowsInVector = 3;

/// Lets the scan run in step with the kernel's result, which is all that reads it, if it can.
void roll_inside_reader(Schedule& schedule, const std::string& name, Choices& choices) {
  const ScheduledStage& root = schedule.stage(schedule.outputs().back());
  const std::optional<size_t> step = axis_of_inner_scan(schedule, root);
  const auto loop =
      step ? std::ranges::find(root.loops, root.axis_names[*step], &Loop::name) : root.loops.end();
  if (loop == root.loops.end()) return;
  const std::optional<LoopName> outside =
      loop != root.loops.begin() ? std::optional(LoopName{root.name, std::prev(loop)->name})
                                 : std::nullopt;
  Schedule rolling = schedule;
  try {
    plan_nests(rolling.apply(
        {steps::ComputeAt{name, {root.name, loop->name}}, steps::StoreAt{name, outside}}));
  } catch (const ScheduleError&) {
    return;  // A reader lies outside that loop.
  }
  if (choices.pick_structure(name + ".rolls", std::vector{true, false}))
    schedule = std::move(rolling);
}

class SerialNest {
 public:
  using Names = StageLoops::Names;

  SerialNest(Schedule& schedule, const std::string& name, const Target& target, Choices& choices)
      : schedule_(schedule),
        stage_(*schedule.find(name)),
        target_(target),
        choices_(choices),
        loops_(schedule, name) {
    const Buffer& tensor = stage_.stage.tensor;
    if (stage_.stage.as<Sort>() == nullptr)
      lanes_ = target.core.vector_bytes / std::max(byte_size(tensor.type()), 4);
    const Stage* contraction = contraction_in_step(schedule);
    const double work = iteration_count(contraction != nullptr ? *contraction : stage_.stage) +
                        count_at(tensor.shape());
    is_large_ = work / static_cast<double>(lanes_) > 2 * target.core.launch_cycles ||
                !stage_.stage.sizes().empty();
  }

  void run() {
    const Shape& shape = stage_.stage.tensor.shape();
    const std::optional<size_t> vector_axis = choose_vector_axis();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const Place place = place_of(schedule_, stage_, axis);
      if (place == Place::None || axis == vector_axis) continue;
      std::string loop = stage_.axis_names[axis];
      if (place == Place::Outside) {
        tasks_.push_back(loop);
        task_count_ *= estimate(shape[axis]);
      } else if (const int64_t rows = rows_for_each_thread(axis)) {
        inner_.push_back(loops_.split_off(loop, rows, "strip"));
        tasks_.push_back(loop);
        task_count_ *= ceil_div(estimate(shape[axis]), rows);
      } else {
        inner_.push_back(loop);
      }
    }
    if (stage_.step_loop()) in_order_ = {*stage_.step_loop()};
    if (stage_.stage.as<Scatter>() != nullptr)
      append(in_order_, std::span(stage_.axis_names).subspan(shape.size()));
    if (vector_axis) add_vectors(*vector_axis);
    if (!vector_axis && inner_.empty() && !in_order_.empty() && has_one_nest() &&
        !stage_.attachment)
      unroll_in_order(choose("unroll", std::vector<int64_t>{4, 1, 8}));

    loops_.move_inside(chain({tasks_, in_order_, inner_, vectors_}));
    if (is_large_ && !tasks_.empty())
      schedule_.apply(steps::Parallel{loops_[loops_.fuse(tasks_, "task")]});
  }

 private:
  template <typename Option>
  Option choose(const std::string& knob, const std::vector<Option>& ranked) {
    return choices_.pick_structure(stage_.name + "." + knob, ranked);
  }

  [[nodiscard]] size_t last_axis() const {
    return stage_.stage.layout.parts(stage_.stage.tensor.rank()).back().axis;
  }

  /// Whether no other stage runs inside its steps.
  [[nodiscard]] bool has_one_nest() const {
    return std::ranges::none_of(schedule_.stages(), [&](const ScheduledStage& each) {
      return schedule_.step_loop_around(each).has_value();
    });
  }

  std::optional<size_t> choose_vector_axis() {
    if (stage_.stage.as<Sort>() != nullptr || stage_.stage.tensor.rank() == 0) return std::nullopt;
    if (place_of(schedule_, stage_, last_axis()) != Place::None) return last_axis();
    const auto* scan = stage_.stage.as<Scan>();
    if (scan == nullptr || scan->step != last_axis() || !has_one_nest() || stage_.attachment)
      return std::nullopt;
    for (const size_t axis : std::views::reverse(scan->free_axes)) {
      if (estimate(stage_.stage.tensor.shape()[axis]) < kLeastRowsInVector) continue;
      return choose("rows_in_lanes", std::vector{true, false}) ? std::optional(axis) : std::nullopt;
    }
    return std::nullopt;
  }

  /// The threads take rows of their own through all the steps, and so never wait for each other.
  /// Returns 0 if the axis stays whole: large weights are better shared out, step by step.
  int64_t rows_for_each_thread(size_t axis) {
    const int threads = std::max(target_.threads, 2);
    const Index& extent = stage_.stage.tensor.shape()[axis];
    if (stage_.attachment || !is_large_ || task_count_ >= threads ||
        !contains(stage_.stage.as<Scan>()->free_axes, axis) || estimate(extent) < threads)
      return 0;
    double weights = 0;
    if (const Stage* contraction = contraction_in_step(schedule_)) {
      for (const Load& read : contraction->reads())
        weights += uses(read, contraction->axes()[axis])
                       ? 0
                       : static_cast<double>(estimate(read.buffer.bytes()));
    }
    const bool pays = weights == 0 || (extent.is_constant() &&
                                       2 * weights <= static_cast<double>(target_.core.l2_bytes));
    const int64_t share =
        std::min(ceil_div(estimate(extent), int64_t{threads}), steps::Split::kLargestFactor);
    return choose("rows", std::vector{pays, !pays}) ? share : 0;
  }

  void unroll_in_order(int64_t factor) {
    if (factor == 1) return;
    const std::string copies = loops_.split_off(in_order_.back(), factor, "copy");
    in_order_.push_back(copies);
    schedule_.apply(steps::Unroll{loops_[copies]});
  }

  void add_vectors(size_t axis) {
    const Index& extent = stage_.stage.tensor.shape()[axis];
    const bool is_across_rows = axis != last_axis();
    if (extent.is_constant())
      lanes_ = std::min(lanes_,
                        static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(extent.value()))));
    std::string loop = stage_.axis_names[axis];
    const std::string lane = loops_.split_off(loop, lanes_, "lane");
    schedule_.apply(steps::Vectorize{loops_[lane]});
    if (is_across_rows) {
      tasks_.push_back(loop);
      vectors_ = {lane};
      if (inner_.empty())
        unroll_in_order(target_.core.vector_bytes /
                        std::max(byte_size(stage_.stage.tensor.type()), 4));
      return;
    }
    int64_t vectors = ceil_div(estimate(extent), lanes_);
    bool is_fixed = extent.is_constant();
    vectors_ = {loop, lane};
    if (const int64_t strip = place_of(schedule_, stage_, axis) == Place::Outside
                                  ? choose("strip", strips(vectors))
                                  : 0) {
      vectors_.front() = loops_.split_off(loop, strip, "strip");
      tasks_.push_back(loop);
      vectors = strip;
      is_fixed = true;
    }
    if (is_fixed && vectors <= kMostStateVectors && inner_.empty() && !stage_.attachment &&
        has_one_nest())
      schedule_.apply(steps::Unroll{loops_[vectors_.front()]});
  }

  /// The vectors that a task takes of a row, or 0 for all. Long strips stream best.
  [[nodiscard]] std::vector<int64_t> strips(int64_t vectors) const {
    const int threads = std::max(target_.threads, 2);
    const int64_t share =
        std::min(ceil_div(vectors, int64_t{threads}), steps::Split::kLargestFactor);
    const bool needs_tasks = is_large_ && task_count_ < threads &&
                             share * target_.core.vector_bytes >= kNarrowestStripBytes;
    std::vector<int64_t> options = {needs_tasks ? share : 0};
    for (const int64_t strip : {kMostStateVectors, kMostStateVectors / 2}) {
      if (stage_.step_loop() && strip < share) options.push_back(strip);
    }
    return options;
  }

  Schedule& schedule_;
  const ScheduledStage stage_;
  const Target& target_;
  Choices& choices_;
  StageLoops loops_;
  int64_t lanes_ = 1;
  bool is_large_ = false;
  int64_t task_count_ = 1;
  // The loops, from the outside in.
  Names tasks_;
  Names in_order_;
  Names inner_;
  Names vectors_;
};

}  // namespace

void build_serial_nest(Schedule& schedule, const std::string& name, const Target& target,
                       Choices& choices) {
  if (schedule.find(name)->step_loop()) roll_inside_reader(schedule, name, choices);
  SerialNest(schedule, name, target, choices).run();
}

}  // namespace tilewright
