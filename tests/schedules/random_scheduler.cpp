#include "tests/schedules/random_scheduler.h"

#include "ir/error.h"
#include "schedules/lower.h"

namespace tilewright {
namespace {

class RandomScheduler {
 public:
  RandomScheduler(const Program& program, bool is_for_gpu, Dice& dice)
      : schedule_(program), is_for_gpu_(is_for_gpu), dice_(dice) {}

  Schedule run() {
    if (is_for_gpu_ && dice_.one_in(3)) make_matrices();
    for (int64_t i = dice_.below(4); i > 0; --i) attempt(stage_step());
    if (is_for_gpu_) partition_scatters();
    for (int64_t i = dice_.below(16); i > 0; --i) attempt(loop_step());
    if (is_for_gpu_) place_on_gpu();
    for (int64_t i = dice_.below(24); i > 0; --i) attempt(placing_step());
    roll_some_buffers();
    return schedule_;
  }

 private:
  void attempt(const Step& step) {
    Schedule longer = schedule_;
    try {
      lower(longer.apply(parse_step(to_string(step))), "kernel");
      schedule_ = longer;
    } catch (const ScheduleError& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("step "));
    }
  }

  void make_matrices() {
    const auto size = [&] { return dice_.among({1, 4, 6}); };
    for (const ScheduledStage& stage : std::vector(schedule_.stages())) {
      attempt(steps::AsMatrix{stage.name, size(), size(), size(), fresh()});
    }
  }

  void partition_scatters() {
    for (const ScheduledStage& stage : std::vector(schedule_.stages())) {
      if (stage.stage.as<Scatter>() != nullptr && dice_.one_in(2))
        attempt(steps::Partition{stage.name, dice_.among({1, 3, 8}), fresh()});
    }
  }

  /// Readers first, as few bindings would be legal in any order.
  void place_on_gpu() {
    const std::vector<ScheduledStage> stages = schedule_.stages();
    for (size_t i = stages.size(); i-- > 0;) {
      const ScheduledStage& stage = stages[i];
      for (int tries = 0; tries < 4 && !schedule_.stages()[i].attachment; ++tries) {
        attempt(steps::ComputeAt{stage.name, any_loop(computed_stage())});
      }
      const bool is_doubled = dice_.one_in(2);
      for (const Loop& loop : stage.loops) {
        if (dice_.one_in(3)) attempt(steps::Bind{{stage.name, loop.name}, steps::Bind::To::Blocks});
        if (dice_.one_in(2) || is_doubled)
          attempt(steps::Bind{{stage.name, loop.name}, steps::Bind::To::Threads});
      }
      attempt(steps::Swizzle{stage.name});
      if (is_doubled && dice_.one_in(3))
        attempt(steps::DoubleBuffer{stage.name, true, dice_.among({2, 3, 5})});
      if (is_doubled) attempt(steps::DoubleBuffer{stage.name});
    }
  }

  /// Few places are legal for a rolling buffer, so all are tried.
  void roll_some_buffers() {
    const std::vector<ScheduledStage> stages = schedule_.stages();
    for (const ScheduledStage& stage : stages) {
      if (!stage.attachment || dice_.one_in(4)) continue;
      attempt(steps::StoreAt{stage.name, std::nullopt});
      for (const ScheduledStage& host : stages) {
        for (const Loop& loop : host.loops)
          attempt(steps::StoreAt{stage.name, {{host.name, loop.name}}});
      }
    }
  }

  std::string fresh() { return "new" + std::to_string(++names_); }
  const ScheduledStage& any_stage() { return dice_.pick(schedule_.stages()); }

  const ScheduledStage& computed_stage() {
    const ScheduledStage& stage = any_stage();
    return stage.loops.empty() && !dice_.one_in(20) ? computed_stage() : stage;
  }

  LoopName any_loop(const ScheduledStage& stage) {
    return {stage.name, stage.loops.empty() ? "none" : dice_.pick(stage.loops).name};
  }

  std::vector<std::string> shuffled_loops(const ScheduledStage& stage) {
    std::vector<std::string> names;
    for (const Loop& loop : stage.loops) {
      names.insert(names.begin() + dice_.below(std::ssize(names) + 1), loop.name);
    }
    return names;
  }

  Step stage_step() {
    switch (dice_.below(5)) {
      case 3:
        return steps::RFactor{any_loop(computed_stage()), dice_.among({1, 2, 5, 16}), fresh()};
      case 0: return steps::Inline{computed_stage().name};
      case 1: return steps::CacheRead{any_stage().name, computed_stage().name, fresh()};
      case 2: return steps::CacheWrite{computed_stage().name, fresh()};
      default: break;
    }
    const ScheduledStage& stage = any_stage();
    const int rank = std::max(stage.stage.tensor.rank(), 1);
    auto parts = Layout::blocked(rank, dice_.below(rank), dice_.among({3, 4, 8})).parts(rank);
    std::swap(parts[dice_.below(rank)], parts[dice_.below(rank)]);
    return steps::SetLayout{stage.name, parts};
  }

  Step loop_step() {
    const ScheduledStage& stage = computed_stage();
    const int64_t kind = dice_.below(4);
    // A split or fused piece of a scan's step may read what another block is writing. It drops what
    // it finds there, but the simulator would see a race.
    const bool stays_whole =
        is_for_gpu_ && (stage.step_loop() || schedule_.step_loop_around(stage));
    if (kind == 0 || stays_whole) return steps::Reorder{stage.name, shuffled_loops(stage)};
    if (kind == 1 && stage.loops.size() > 1) {
      const int64_t first = dice_.below(std::ssize(stage.loops) - 1);
      return steps::Fuse{
          stage.name, {stage.loops[first].name, stage.loops[first + 1].name}, fresh()};
    }
    return steps::Split{any_loop(stage), dice_.among({1, 2, 3, 4, 6, 8, 16}), fresh(), fresh()};
  }

  Step placing_step() {
    const ScheduledStage& stage = computed_stage();
    const LoopName loop = any_loop(stage);
    switch (is_for_gpu_ ? 2 + dice_.below(6) : dice_.below(8)) {
      case 0: return steps::Parallel{loop};
      case 1: return steps::Prefetch{any_stage().name, loop};
      case 2:
        if (++unrolled_ <= 2) return steps::Unroll{loop};
        [[fallthrough]];
      case 3:
      case 4:
        return steps::Vectorize{
            {stage.name, stage.loops.empty() ? "none" : stage.loops.back().name}};
      default: return steps::ComputeAt{computed_stage().name, loop};
    }
  }

  Schedule schedule_;
  bool is_for_gpu_;
  Dice& dice_;
  int names_ = 0;
  int unrolled_ = 0;
};

}  // namespace

Schedule random_schedule(const Program& program, const Target& target, Dice& dice) {
  return RandomScheduler(program, target.is_gpu(), dice).run();
}

}  // namespace tilewright
