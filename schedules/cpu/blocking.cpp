#include "schedules/cpu/blocking.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "schedules/common/footprint.h"
#include "schedules/common/ranking.h"

namespace tilewright {
namespace {

using Access = Workload::Access;
using Extents = std::vector<int64_t>;

constexpr size_t kBlockingsOffered = 24;
constexpr double kTaskCycles = 100;
/// The bytes in a cycle that a core gets from the cache of another, which may be on another die.
constexpr double kExchangeRate = 2;
/// The time to pack one vector of an operand.
constexpr double kCopyCycles = 6;
/// What it costs to start on a new run of memory, before the prefetcher follows.
constexpr double kRunCycles = 30;

std::vector<size_t> with_axis_at_end(std::vector<size_t> order, std::optional<size_t> axis,
                                     bool is_first) {
  if (!axis) return order;
  std::erase(order, *axis);
  order.insert(is_first ? order.begin() : order.end(), *axis);
  return order;
}

class BlockingModel {
 public:
  BlockingModel(const Workload& work, const RegisterTile& tile, int64_t passes,
                const Target& target)
      : work_(work), tile_(tile), passes_(passes), target_(target), natural_(work.spatial_axes()) {
    std::iota(natural_.begin(), natural_.end(), 0);
    for (const size_t axis : natural_) {
      tiles_.push_back(ceil_div(work.axes[axis].extent, tile.extent_along(axis)));
    }
    if (tile.vector_axis && *tile.vector_axis < natural_.size()) vector_axis_ = tile.vector_axis;
  }

  std::vector<Blocking> rank(bool may_be_parallel) {
    may_be_parallel_ = may_be_parallel;
    Extents per_task = map_each(tiles_, [&](int64_t count) { return cuts_of(count).front(); });
    add_vector_cuts(per_task);
    for (const size_t axis : natural_) {
      if (axis == vector_axis_ || work_.axes[axis].is_sequential) continue;
      for (const int64_t size : cuts_of(tiles_[axis])) {
        per_task[axis] = size;
        add_vector_cuts(per_task);
      }
    }
    return cheapest(found_, kBlockingsOffered);
  }

 private:
  /// Sizes that cut `count` tiles into nearly equal parts, from all of them down to one.
  [[nodiscard]] Extents cuts_of(int64_t count) const {
    Extents sizes{count};
    for (int64_t parts = target_.threads; parts < count && parts <= 64 * target_.threads;
         parts *= 2) {
      add_once(sizes, ceil_div(count, parts));
    }
    add_once(sizes, int64_t{1});
    std::erase_if(sizes, [](int64_t size) { return size > steps::Split::kLargestFactor; });
    return sizes;
  }

  void add_vector_cuts(Extents per_task) {
    for (const int64_t size : vector_axis_ ? cuts_of(tiles_[*vector_axis_]) : Extents{0}) {
      if (vector_axis_) per_task[*vector_axis_] = size;
      for (const bool is_first_task_axis : {false, true}) {
        const auto task_order = with_axis_at_end(natural_, vector_axis_, is_first_task_axis);
        // Passes over the reduction reuse one panel of vectors for many rows.
        if (passes_ == 1) add({per_task, task_order, natural_});
        add({per_task, task_order, with_axis_at_end(natural_, vector_axis_, true)});
        if (passes_ == 1)
          add({per_task, task_order, with_axis_at_end(natural_, vector_axis_, false)});
      }
    }
  }

  [[nodiscard]] int64_t tasks_along(const Blocking& blocking, size_t axis) const {
    return ceil_div(tiles_[axis], blocking.tiles_per_task[axis]);
  }

  /// The axes of `order` that make a loop inside a task.
  static std::vector<size_t> inner_loops(const Blocking& blocking, std::vector<size_t> order) {
    std::erase_if(order, [&](size_t axis) { return blocking.tiles_per_task[axis] == 1; });
    return order;
  }

  void add(Blocking blocking) {
    if (!natural_.empty() && work_.axes.front().is_sequential)
      blocking.inner_order = with_axis_at_end(blocking.inner_order, 0, true);
    std::vector<size_t> task_loops = blocking.task_order;
    std::erase_if(task_loops, [&](size_t axis) { return tasks_along(blocking, axis) == 1; });
    const auto loops = inner_loops(blocking, blocking.inner_order);
    if (!seen_.emplace(blocking.tiles_per_task, task_loops, loops).second) return;

    blocking.cycles = cycles_on(blocking, 1);
    if (may_be_parallel_ && !task_loops.empty()) {
      // A library that was scheduled for one thread may still be run on more.
      const double shared =
          cycles_on(blocking, std::max(target_.threads, 2)) + target_.core.launch_cycles;
      blocking.is_parallel = shared < blocking.cycles;
      if (blocking.is_parallel && target_.threads > 1) blocking.cycles = shared;
      if (blocking.is_parallel && target_.threads == 1)
        blocking.cycles = 0.9 * blocking.cycles + 0.1 * shared;
    }
    // A call may bring more work than was estimated, and takes only the threads that it can use.
    const auto spatial = std::span(work_.axes).first(natural_.size());
    blocking.is_parallel |=
        may_be_parallel_ && std::ranges::any_of(spatial, &Workload::Axis::is_symbolic);
    found_.push_back(std::move(blocking));
  }

  /// At other values of the symbolic sizes, the tasks may not go evenly into the threads. This is
  /// about what the busiest thread then has more than its share, for sizes down to a quarter.
  [[nodiscard]] double uneven_tasks(const Blocking& blocking, int threads) const {
    int64_t certain_tasks = 1;
    bool is_open = false;
    for (const size_t axis : natural_) {
      is_open |= work_.axes[axis].is_symbolic && work_.axes[axis].extent > 1;
      if (!work_.axes[axis].is_symbolic) certain_tasks *= tasks_along(blocking, axis);
    }
    return is_open && certain_tasks % threads != 0 ? 0.5 : 0;
  }

  [[nodiscard]] double cycles_on(const Blocking& blocking, int threads) const {
    double tasks = 1;
    double tiles_in_task = 1;
    double all_tiles = 1;
    Extents extents = tile_extents(work_, tile_);
    for (const size_t axis : natural_) {
      tasks *= static_cast<double>(tasks_along(blocking, axis));
      tiles_in_task *= static_cast<double>(blocking.tiles_per_task[axis]);
      all_tiles *= static_cast<double>(tiles_[axis]);
      extents[axis] =
          std::min(extents[axis] * blocking.tiles_per_task[axis], work_.axes[axis].extent);
    }
    const double my_tasks = std::ceil(tasks / threads);
    // A thread that is held up makes the others wait for part of its last task.
    const double idle_tasks = threads > 1 ? 0.1 + uneven_tasks(blocking, threads) : 0;
    const double my_share = std::min((my_tasks + idle_tasks) * tiles_in_task / all_tiles, 1.0);

    double cycles =
        tile_.cycles * my_share + my_tasks * (kTaskCycles + kRunCycles * runs_in(extents));
    for (const Access& access : work_.accesses) {
      cycles += supply_cycles(access, extents, my_tasks, threads);
    }
    const auto [levels, my_extents] = levels_of(blocking, threads);
    cycles += waiting_for_weights(blocking, extents, my_extents, tile_.cycles * my_share);
    cycles += foreign_bytes(my_extents, threads) / kExchangeRate;
    cycles += cache_traffic(levels, target_.core.l1_bytes) / target_.core.l1_fill_rate;
    cycles += cache_traffic(levels, target_.core.l2_bytes) / target_.core.l2_fill_rate;
    const bool is_natural =
        inner_loops(blocking, blocking.inner_order) == inner_loops(blocking, natural_);
    if (is_natural) return cycles;
    return cycles * (work_.is_contraction ? 1.03 : 1.5);
  }

  /// What one thread reads or writes of the other threads' rows. If each dense layer shares its
  /// rows among the threads, the data stays in one core's cache from layer to layer. Blocked
  /// channels gain little: their threads' rows interleave, and the prefetcher fetches across them.
  [[nodiscard]] double foreign_bytes(const Extents& in_thread, int threads) const {
    const bool is_dense_layer = work_.is_contraction && work_.accesses.front().layout.is_plain() &&
                                std::ranges::any_of(work_.accesses, &Access::is_weights);
    const auto rows = std::ranges::find_if(natural_, [&](size_t axis) {
      return axis != vector_axis_ && work_.axes[axis].extent >= threads;
    });
    if (threads == 1 || !is_dense_layer || rows == natural_.end()) return 0;
    const Workload::Axis& axis = work_.axes[*rows];
    double bytes = 0;
    for (const Access& access : work_.accesses) {
      if (!access.is_weights() && access.uses(axis)) bytes += footprint(work_, access, in_thread);
    }
    const auto own_rows = static_cast<double>(ceil_div(axis.extent, threads));
    return bytes * std::max(1 - (own_rows / static_cast<double>(in_thread[*rows])), 0.0);
  }

  /// Weights come from main memory, each panel while the one before it is first used. The more rows
  /// that first sweep covers, the less of the wait is left.
  [[nodiscard]] double waiting_for_weights(const Blocking& blocking, const Extents& in_task,
                                           const Extents& in_thread, double my_cycles) const {
    if (!work_.is_contraction || !vector_axis_) return 0;
    const std::vector<size_t> loops = inner_loops(blocking, blocking.inner_order);
    const bool sweeps = !contains(loops, *vector_axis_) || loops.front() == *vector_axis_;
    double waiting = 0;
    for (const Access& access : work_.accesses) {
      if (!access.is_hot || !access.is_weights()) continue;
      double overlap = my_cycles;
      for (const size_t axis : natural_) {
        if (access.uses(work_.axes[axis])) continue;
        const int64_t rows = sweeps ? in_task[axis] : tile_.extent_along(axis);
        overlap *= static_cast<double>(rows) / static_cast<double>(in_thread[axis]);
      }
      const double share = access.constant_share > 0 ? access.constant_share : 1;
      const double fetching =
          share * footprint(work_, access, in_thread) / target_.core.memory_rate;
      waiting += fetching * fetching / (fetching + overlap);
    }
    return waiting;
  }

  /// What it takes one thread to compute or pack an operand: for each task, or once for all.
  [[nodiscard]] double supply_cycles(const Access& access, const Extents& extents, double my_tasks,
                                     int threads) const {
    const bool is_copied = access.source == Workload::Source::Input && vector_axis_ &&
                           can_be_packed(work_, access, *vector_axis_);
    const double per_element = is_copied ? kCopyCycles / work_.lanes : access.cycles_per_element;
    if (per_element == 0) return 0;
    const double per_byte = per_element / byte_size(access.tensor.type());
    const double spill = 2 / target_.core.l2_fill_rate;

    const double bytes = footprint(work_, access, extents);
    double again = bytes * my_tasks * per_byte;
    if (access
            .follows_contraction) {  // Its register tiles and its reuse need room along each axis.
      for (const size_t axis : natural_) {
        if (extents[axis] < work_.axes[axis].extent)
          again *= 1 + 2 / static_cast<double>(extents[axis]);
      }
      if (2 * bytes > static_cast<double>(target_.core.l2_bytes)) again += bytes * my_tasks * spill;
    }
    const double once =
        static_cast<double>(access.tensor.bytes().value()) * (1.2 * per_byte + spill);
    return std::min(again, once / threads + 2 * target_.core.launch_cycles);
  }

  /// Into how many separate pieces of the result a task writes.
  [[nodiscard]] double runs_in(const Extents& extents) const {
    double runs = 1;
    bool is_broken = false;
    for (size_t axis = natural_.size(); axis-- > 0;) {
      const int64_t unit = axis == vector_axis_ ? tile_.lanes : 1;
      if (is_broken) runs *= static_cast<double>(ceil_div(extents[axis], unit));
      is_broken |= extents[axis] < work_.axes[axis].extent;
    }
    return runs;
  }

  /// A thread's loops, innermost first from one register tile, and the extents that they cover.
  [[nodiscard]] std::pair<std::vector<LoopLevel>, Extents> levels_of(const Blocking& blocking,
                                                                     int threads) const {
    Extents extents = tile_extents(work_, tile_);
    std::vector<LoopLevel> levels;
    const auto add_level = [&](std::optional<size_t> axis, int64_t trips) {
      if (axis && trips == 1) return;
      if (axis) extents[*axis] = std::min(extents[*axis] * trips, work_.axes[*axis].extent);
      double bytes = 0;
      for (const Access& access : work_.accesses) bytes += footprint(work_, access, extents);
      levels.push_back({static_cast<double>(trips), bytes});
    };
    const std::optional<size_t> cut = passes_ > 1 ? outer_reduced_axis(work_) : std::nullopt;
    if (cut) extents[*cut] = ceil_div(extents[*cut], passes_);
    add_level(std::nullopt, 1);
    for (size_t i = natural_.size(); i-- > 0;) {
      const size_t axis = blocking.inner_order[i];
      if (i == 0 && cut) add_level(cut, passes_);
      add_level(axis, blocking.tiles_per_task[axis]);
    }
    // Each thread takes a contiguous part of the tasks.
    Extents trips;
    int64_t sharers = threads;
    for (const size_t axis : blocking.task_order) {
      trips.push_back(ceil_div(tasks_along(blocking, axis), sharers));
      sharers = ceil_div(sharers, tasks_along(blocking, axis));
    }
    for (size_t i = trips.size(); i-- > 0;) add_level(blocking.task_order[i], trips[i]);
    return {levels, extents};
  }

  const Workload& work_;
  const RegisterTile& tile_;
  int64_t passes_;
  const Target& target_;
  std::vector<size_t> natural_;
  Extents tiles_;
  std::optional<size_t> vector_axis_;
  bool may_be_parallel_ = false;
  std::set<std::tuple<Extents, std::vector<size_t>, std::vector<size_t>>> seen_;
  std::vector<Blocking> found_;
};

}  // namespace

double footprint(const Workload& work, const Access& access, const Extents& extents) {
  return bytes_touched(access.tensor, access.indices, [&](const Var& var) {
    const auto axis = std::ranges::find(work.axes, var, &Workload::Axis::var);
    return static_cast<double>(extents.at(axis - work.axes.begin()));
  });
}

Extents tile_extents(const Workload& work, const RegisterTile& tile) {
  Extents extents;
  for (size_t i = 0; i < work.axes.size(); ++i) {
    const Workload::Axis& axis = work.axes[i];
    extents.push_back(axis.is_reduced ? axis.extent : std::min(tile.extent_along(i), axis.extent));
  }
  return extents;
}

std::optional<size_t> outer_reduced_axis(const Workload& work) {
  for (size_t i = work.spatial_axes(); i < work.axes.size(); ++i) {
    if (work.axes[i].extent > 1) return i;
  }
  return std::nullopt;
}

std::vector<Blocking> rank_blockings(const Workload& work, const RegisterTile& tile, int64_t passes,
                                     bool may_be_parallel, const Target& target) {
  return BlockingModel(work, tile, passes, target).rank(may_be_parallel);
}

}  // namespace tilewright
