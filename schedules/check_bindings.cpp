#include "schedules/check_bindings.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "ir/lanes.h"
#include "ir/printer.h"
#include "schedules/async_copy.h"
#include "schedules/lower.h"
#include "schedules/shared_memory.h"
#include "schedules/tensorize.h"
#include "schedules/tile_product.h"

namespace tilewright {
namespace {

std::vector<For> of_kind(std::vector<For> loops, LoopKind kind) {
  std::erase_if(loops, [&](const For& loop) { return loop.kind != kind; });
  return loops;
}

Index trips_of(const std::vector<For>& loops) {
  return element_count(map_each(loops, [](const For& loop) { return loop.var.extent(); }));
}

std::vector<For> all_loops(const Nest& nest) {
  std::vector<For> loops = nest.enclosing;
  append(loops, nest.loops);
  return loops;
}

/// The loop that starts the launch which the nest runs in.
std::optional<Var> launch_of(const Nest& nest) {
  const std::vector<For> loops = all_loops(nest);
  const auto first = std::ranges::find_if(loops, is_bound_loop, &For::kind);
  return first != loops.end() ? std::optional(first->var) : std::nullopt;
}

std::optional<Var> innermost_thread(const std::vector<For>& loops) {
  const std::vector<For> threads = of_kind(loops, LoopKind::Threads);
  return threads.empty() ? std::nullopt : std::optional(threads.back().var);
}

/// A part of a scan's step stands where it does without any step.
int placing_step(const Nest& nest, const std::vector<Nest>& nests) {
  if (nest.stage->attachment) return nest.stage->attachment->step;
  for (const Nest& host : nests) {
    const auto loop = std::ranges::find(host.loops, launch_of(nest), &For::var);
    if (loop != host.loops.end()) return host.stage->loops[loop - host.loops.begin()].step;
  }
  internal_error("a stage inside a launch that no loop starts");
}

Index bytes_of(const Nest& nest) {
  Index bytes = nest.storage.buffer.bytes();
  for (const Storage& other : nest.other_storage) bytes += other.buffer.bytes();
  return bytes;
}

class Checker {
 public:
  Checker(const Schedule& schedule, const std::vector<Nest>& nests)
      : schedule_(schedule), nests_(nests) {}

  void run() {
    for (const Nest& nest : nests_) {
      for (size_t i = 0; i < nest.loops.size(); ++i) {
        if (is_bound_loop(nest.loops[i].kind)) check_bound_loop(nest, i);
      }
    }
    for (const Nest& nest : nests_) {
      if (nest.is_shared()) check_shared_memory(nest);
      if (!nest.is_shared()) check_private(nest);
      if (nest.stage->doubling) check_doubling(nest);
      const auto loop = std::ranges::find(nest.stage->loops, LoopKind::Tensorized, &Loop::kind);
      if (TileProduct::is_wanted_by(nest)) {
        const std::string obstacle = TileProduct(nest, nests_).obstacle();
        expect(obstacle.empty(), loop->step, "{}", obstacle);
      } else if (loop != nest.stage->loops.end()) {
        check_tensor_cores(nest, loop->step);
      }
    }
  }

 private:
  template <typename... Args>
  void expect(bool holds, int step, fmt::format_string<Args...> format, Args&&... args) const {
    if (!holds) schedule_.reject(step, fmt::format(format, std::forward<Args>(args)...));
  }

  /// The loops that a stage binds alike follow each other, with nothing computed between them.
  /// Blocks lie outside all other bound loops.
  void check_bound_loop(const Nest& nest, size_t position) {
    const Loop& loop = nest.stage->loops[position];
    const auto before = std::span(nest.loops).first(position);
    const bool is_first = before.empty() || before.back().kind != loop.kind;
    expect(!is_first || std::ranges::count(before, loop.kind, &For::kind) == 0, loop.step,
           "other loops lie between it and the one that is bound alike; reorder them to be "
           "neighbours");
    for (const Nest& other : nests_) {
      if (is_first || other.enclosing.empty() || other.enclosing.back().var != before.back().var)
        continue;
      expect(false, placing_step(other, nests_),
             "{} is bound together with {}; compute {} at the last of them",
             before.back().var.name(), loop.name, other.stage->name);
    }
    const Index trips = trips_of(of_kind(nest.loops, loop.kind));
    if (loop.kind == LoopKind::Threads) {
      check_threads(nest, position, trips);
      return;
    }
    expect(std::ranges::none_of(nest.enclosing, is_bound_loop, &For::kind) &&
               std::ranges::count(before, LoopKind::Threads, &For::kind) == 0,
           loop.step, "it lies inside a bound loop; bind it to threads, or leave it serial");
    expect(!trips.is_constant() || trips.value() <= kMostBlocks, loop.step,
           "{} blocks are more than a grid's {}; split the loop, and leave the inner part serial",
           to_string(trips), kMostBlocks);
  }

  /// The threads along a reduction lie in one warp, and combine their accumulators once.
  void check_threads(const Nest& nest, size_t position, const Index& threads) {
    const std::vector<Loop>& loops = nest.stage->loops;
    const Loop& loop = loops[position];
    expect(threads.is_constant() && threads.value() <= kMostThreads, loop.step,
           "that makes {} threads, and a block has a constant number up to {}; split the loop, and "
           "bind the inner part",
           to_string(threads), kMostThreads);
    const size_t outer = std::ranges::count_if(nests_, [&](const Nest& host) {
      const std::optional<Var> thread = innermost_thread(host.loops);
      return thread && std::ranges::count(nest.enclosing, *thread, &For::var) > 0;
    });
    expect(outer < 2, loop.step,
           "{} is computed by one thread of a stage that the threads share out; leave its loops "
           "serial",
           nest.stage->name);
    int64_t& most = block_sizes_[*launch_of(nest)];
    most = std::max(most, threads.value());
    if (!loop.is_reduced) return;

    const int64_t extent = nest.loops[position].var.extent().value();
    expect(std::has_single_bit(static_cast<uint64_t>(extent)) && extent <= kWarpThreads, loop.step,
           "the threads of a reduction must number a power of two up to {}; split the loop, or use "
           "rfactor",
           kWarpThreads);
    const auto passes = std::span(loops).first(first_accumulating_loop(*nest.stage));
    expect(
        innermost_thread(nest.loops) == nest.loops[position].var &&
            std::ranges::count_if(passes, &Loop::is_reduced) == 1,
        loop.step,
        "it must be the last bound loop, with the other reduction loops innermost; reorder them");
  }

  /// `check_steps_for` holds all the stages together to the target's limit.
  void check_shared_memory(const Nest& nest) const {
    const Index bytes = bytes_of(nest);
    expect(bytes.is_constant() && bytes.value() <= GpuModel().block_shared_bytes,
           placing_step(nest, nests_),
           "{} takes {} bytes of shared memory, and a block has a constant amount up to {}; "
           "compute it at a loop further in",
           nest.stage->name, to_string(bytes), GpuModel().block_shared_bytes);
  }

  /// What a thread keeps to itself is read only as part of that thread's own work.
  void check_private(const Nest& nest) const {
    const std::optional<Var> owner = innermost_thread(nest.enclosing);
    for (const Nest& reader : nests_) {
      if (!owner || reader.reads_of(*nest.stage).empty()) continue;
      expect(innermost_thread(all_loops(reader)) == owner, placing_step(nest, nests_),
             "the threads compute {1} together, but each has its own {0}; bind a loop of {0} to "
             "threads too, or inline it",
             nest.stage->name, reader.stage->name);
    }
  }

  /// The next iteration's part can be computed before this one runs.
  void check_doubling(const Nest& nest) const {
    const auto [is_async, buffers, step] = *nest.stage->doubling;
    const std::string& name = nest.stage->name;
    expect(nest.is_shared() && innermost_thread(nest.loops) && !nest.stage->storage_scope &&
               !is_bound_loop(nest.enclosing.back().kind),
           step,
           "{} must be computed at a serial loop inside a block, with a loop of its own bound to "
           "threads and no store_at",
           name);
    const Var& site = nest.enclosing.back().var;
    const auto is_in_loop = [&](const Buffer& operand) {
      const std::vector<For>& around = nest_of(nests_, operand).enclosing;
      return std::ranges::count(around, site, &For::var) > 0;
    };
    expect(!schedule_.step_loop_around(*nest.stage) &&
               std::ranges::none_of(nest.stage->stage.operands(), is_in_loop),
           step,
           "{} reads what is computed inside {}, so it cannot run ahead; inline that, or move it "
           "further out",
           name, site.name());
    const auto is_serial = [](const For& loop) {
      return loop.kind == LoopKind::Serial && loop.var.extent() != 1;
    };
    expect(is_async || std::ranges::none_of(nest.loops, is_serial), step,
           "a thread's part of {} waits in registers; unroll its serial loops", name);
    expect(!is_async || can_copy_async(nest, nests_), step,
           "{} is not a plain copy from global memory in aligned vectors of 4 to 16 bytes; use "
           "double_buffer",
           name);
  }

  void check_tensor_cores(const Nest& nest, int step) const {
    const std::string obstacle = tensorize_obstacle(nest, nests_);
    expect(obstacle.empty(), step, "{}", obstacle);
    // A loop over threads inside another is over the same threads again.
    const std::vector<For> loops = all_loops(nest);
    const auto is_threads = [](const For& loop) { return loop.kind == LoopKind::Threads; };
    const auto last = std::ranges::find_if(loops.rbegin(), loops.rend(), is_threads);
    expect(trips_of({last, std::find_if_not(last, loops.rend(), is_threads)}) ==
               block_sizes_.at(*launch_of(nest)),
           step,
           "all the threads of the block must take part; give no other stage more threads than {}",
           nest.stage->name);
  }

  const Schedule& schedule_;
  const std::vector<Nest>& nests_;
  // By launch.
  std::unordered_map<Var, int64_t> block_sizes_;
};

std::string obstacle_for(const Step& step, const Schedule& schedule, const Target& target) {
  const auto* doubling = std::get_if<steps::DoubleBuffer>(&step);
  const auto* tensorize = std::get_if<steps::Tensorize>(&step);
  const std::optional<Op> dot =
      tensorize != nullptr ? analyze_contraction(schedule.find(tensorize->loop.stage)->stage).dot
                           : std::nullopt;
  if (dot) {
    const std::vector<Nest> nests = plan_nests(schedule);
    const TileProduct product(nest_of(nests, schedule.find(tensorize->loop.stage)->stage.tensor),
                              nests);
    const bool fits = contains(target.tiles, product.instruction());
    return fits ? ""
                : "the target has no such instruction; remove it, or choose a target with +amx or "
                  "+i8mm";
  }
  if (!target.is_gpu()) {
    const bool needs_gpu = doubling != nullptr || tensorize != nullptr ||
                           std::holds_alternative<steps::Bind>(step) ||
                           std::holds_alternative<steps::Swizzle>(step);
    return needs_gpu ? "it is a step for a GPU; remove it, or use --target cuda:sm_80" : "";
  }
  if (std::holds_alternative<steps::Parallel>(step))
    return "a GPU has no such loop; bind it to blocks or threads";
  if (std::holds_alternative<steps::Prefetch>(step))
    return "a GPU takes no such hint; use double_buffer";
  const Instruction* instruction =
      tensorize != nullptr ? find_instruction(*schedule.find(tensorize->loop.stage)) : nullptr;
  int first_sm = instruction != nullptr ? instruction->first_sm : 0;
  if (doubling != nullptr && doubling->is_async) first_sm = kFirstAsyncSm;
  if (target.sm < first_sm)
    return fmt::format("it needs sm_{} or later; remove it, or raise the target", first_sm);
  if (instruction != nullptr && !contains(target.instructions, instruction))
    return "tensor cores would round its f32 operands to 10 bits; allow that with --tf32";
  return "";
}

}  // namespace

void check_bindings(const Schedule& schedule, const std::vector<Nest>& nests) {
  Checker(schedule, nests).run();
}

bool fits_in_shared_memory(const Schedule& schedule, const Target& target) {
  return shared_bytes(place_shared_memory(lower(schedule, "trial").function.body)) <=
         target.gpu.block_shared_bytes;
}

void check_steps_for(const Schedule& schedule, const Target& target) {
  for (int i = 0; i < std::ssize(schedule.steps()); ++i) {
    const std::string obstacle = obstacle_for(schedule.steps()[i], schedule, target);
    if (!obstacle.empty()) schedule.reject(i, obstacle);
  }
  if (!target.is_gpu() || fits_in_shared_memory(schedule, target)) return;
  const std::vector<Nest> nests = plan_nests(schedule);
  const Nest& largest = *std::ranges::max_element(
      nests, {}, [](const Nest& nest) { return nest.is_shared() ? bytes_of(nest).value() : 0; });
  schedule.reject(
      placing_step(largest, nests),
      fmt::format("{} takes {} bytes of shared memory, and a block has {} for all its stages; "
                  "compute it at a loop further in",
                  largest.stage->name, bytes_of(largest).value(), target.gpu.block_shared_bytes));
}

}  // namespace tilewright
