// Working out each stage's loops and storage, from the last stage back to the first.
//
// A stage that is attached to a loop computes the region that its readers touch during one
// iteration of that loop. The region's size is the same in every iteration; guards cut off what
// lies outside the tensor.
#pragma once

#include <vector>

#include "schedules/schedule.h"
#include "schedules/span.h"

namespace tilewright {

/// Where the elements of a stage's region lie.
struct Storage {
  /// Axes [first, last] as one row-major dimension. A stage that fuses neighbouring axes gets one
  /// span for them, so a tile of pixels may run on from one row into the next.
  struct Dimension {
    size_t first;
    size_t last;
    Span span;
    /// In a rolling buffer: how far the span moves from one iteration to the next, and how far it
    /// has moved so far.
    int64_t advance = 0;
    Index travel = 0;
  };

  Buffer buffer;
  Layout layout;
  Shape tensor_shape;
  /// Empty if the whole tensor is stored.
  std::vector<Dimension> region;
  /// For a stage that is fetched ahead: the buffer that is in use, which is the first index.
  std::optional<Index> turn = {};
  /// For the state of a scan of which only two steps are kept: the axis of the steps.
  std::optional<size_t> alternating_axis = {};
  bool is_swizzled = false;

  /// The indices in `buffer` of the tensor's element at `indices`.
  [[nodiscard]] std::vector<Index> locate(const std::vector<Index>& indices) const;
};

struct Nest {
  /// index >= 0 must hold, or the iteration is skipped.
  struct Guard {
    Index index;
    bool is_reduced;
    /// Whether it comes from the range of a reduction: the stage's own, or a reader's.
    bool is_range = false;
  };

  const ScheduledStage* stage;
  Storage storage;
  /// The loops of other stages that it runs inside, outermost first.
  std::vector<For> enclosing;
  /// One for each of the stage's loops. Their bodies are empty.
  std::vector<For> loops;

  /// Loops over the axes that no step can name: those of a scatter that are not free, which only
  /// its initial fill has, and the rank and the candidate of a sort.
  std::vector<For> own_loops;

  // In terms of the loop variables:
  std::vector<Index> element;
  std::vector<Expr> values;
  std::vector<Guard> guards;
  /// The storage of the stage's other results. All have the same region.
  std::vector<Storage> other_storage = {};
  /// What `values` come to where the guards hold.
  std::vector<Expr> guarded_values = {};
  /// For a scatter that is partitioned: the part that is being updated.
  std::optional<Index> owner = {};

  /// Whether it lies in the shared memory of a GPU's block.
  [[nodiscard]] bool is_shared() const;
  /// Whether it runs inside a loop that is bound to a GPU's blocks or threads, or has one.
  [[nodiscard]] bool is_on_gpu() const;
  /// The loop of this stage that has the name.
  [[nodiscard]] const Var& var(const std::string& loop) const;
  /// The loops around its innermost statement that lie inside `outer`; none if `outer` is not one.
  [[nodiscard]] std::optional<std::vector<For>> loops_inside(const Var& outer) const;
  /// Its reads of any result of `source`.
  [[nodiscard]] std::vector<Load> reads_of(const ScheduledStage& source) const;
  /// `tensor` is one of the stage's results, and so is what `read` takes an element of.
  [[nodiscard]] const Storage& storage_of(const Buffer& tensor) const;
  [[nodiscard]] Load in_storage(const Load& read) const;
};

/// What `readers`, which all run inside the loop `site`, read of `stage` in one iteration. For a
/// stage that has threads of its own, that is what all the threads read.
std::vector<Storage::Dimension> region_read(const ScheduledStage& stage,
                                            const std::vector<const Nest*>& readers,
                                            const Var& site);
/// Makes `region` a rolling buffer over the loop `site`. Returns false, and changes nothing, unless
/// the loop moves it forward along just one dimension, by a constant that leaves an overlap.
bool make_rolling(std::vector<Storage::Dimension>& region, const Var& site);
/// The extent of a region along each axis. A joined dimension lies along its last axis.
Shape region_shape(const std::vector<Storage::Dimension>& region);

/// The first of the loops whose accumulators fit in registers: from there on, each loop is a
/// reduction loop, unrolled or vectorized.
size_t first_accumulating_loop(const ScheduledStage& stage);

const Nest& nest_of(const std::vector<Nest>& nests, const Buffer& tensor);

/// One nest per stage, in the schedule's order. Throws ScheduleError.
std::vector<Nest> plan_nests(const Schedule& schedule);

}  // namespace tilewright
