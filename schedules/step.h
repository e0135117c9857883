// A schedule is a list of these. docs/schedules.md shows each with the loop nest it gives.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/error.h"
#include "te/layout.h"

namespace tilewright {

/// A loop of a stage. Before any step, a stage has one loop per axis, named after it.
struct LoopName {
  std::string stage;
  std::string loop;

  bool operator==(const LoopName&) const = default;
};

namespace steps {

/// loop = outer * factor + inner. The factor need not divide the extent.
struct Split {
  static constexpr int64_t kLargestFactor = (int64_t{1} << 31) - 1;

  LoopName loop;
  int64_t factor = 1;
  std::string outer;
  std::string inner;
};

/// Makes one loop of neighbouring ones.
struct Fuse {
  std::string stage;
  std::vector<std::string> loops;
  std::string fused;
};

/// Puts these loops in this order, in the places that they held between them.
struct Reorder {
  std::string stage;
  std::vector<std::string> loops;
};

struct Vectorize {
  LoopName loop;
};

struct Unroll {
  LoopName loop;
};

struct Parallel {
  LoopName loop;
};

/// Computes, in each iteration of `loop`, just the part of `stage` that the iteration reads.
struct ComputeAt {
  std::string stage;
  LoopName loop;
};

/// Keeps what `stage` has computed from one iteration of its `compute_at` loop to the next, in a
/// rolling buffer, so that each iteration computes only what is new. `loop` is the one directly
/// outside that; none stands for the kernel itself.
struct StoreAt {
  std::string stage;
  std::optional<LoopName> loop;
};

/// Cuts a reduced axis into parts of `factor` steps. A new stage, `partial`, reduces each part; its
/// first axis counts the parts, and can run in parallel. The old stage reduces the partial results.
struct RFactor {
  LoopName loop;
  int64_t factor = 1;
  std::string partial;
};

/// Replaces each read of `stage` by its value.
struct Inline {
  std::string stage;
};

/// Makes `reader` read `tensor` through a new stage, `copy`.
struct CacheRead {
  std::string tensor;
  std::string reader;
  std::string copy;
};

/// Moves the work of `stage` to a new stage, `local`, and leaves it the job of copying that out.
struct CacheWrite {
  std::string stage;
  std::string local;
};

/// Chooses the storage of an intermediate, or the packing of a constant.
struct SetLayout {
  std::string tensor;
  std::vector<Layout::Part> parts;
};

/// While an iteration of `loop` runs, fetches bit by bit what the next one will read of `tensor`.
struct Prefetch {
  std::string tensor;
  LoopName loop;
};

/// Runs the iterations of `loop` on a GPU's blocks, or on the threads of one. The threads along a
/// reduction loop then combine their accumulators.
struct Bind {
  enum class To : uint8_t { Blocks, Threads };

  LoopName loop;
  To to = To::Threads;
};

/// Moves the work of a contraction to a new stage, `product`, which multiplies two new matrices,
/// `product_left` and `product_right`. Zeros fill their sizes up to multiples of the given ones.
struct AsMatrix {
  std::string stage;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t depth = 1;
  std::string product;
};

/// Gives a stage in shared memory several buffers, and fills the others while one is read. The copy
/// waits in registers, or goes straight from global memory if it `is_async`.
struct DoubleBuffer {
  static constexpr int64_t kMostBuffers = 8;

  std::string stage;
  bool is_async = false;
  /// Only a copy that `is_async` can have more than two.
  int64_t buffers = 2;
};

/// Rotates the runs of 16 bytes in each row of a stage's storage, so that the same run of eight
/// neighbouring rows lies in different banks of shared memory.
struct Swizzle {
  std::string stage;
};

/// Gives a scatter a new outermost loop, `owner`. Each of its iterations goes through all the
/// updates, and makes those that hit its own part of the tensor: every `parts`-th row.
struct Partition {
  std::string stage;
  int64_t parts = 1;
  std::string owner;
};

/// Replaces `loop` and the two inside it by a row of the instruction table.
struct Tensorize {
  LoopName loop;
  /// If empty, the first row that fits the stage's types.
  std::string instruction = {};
};

}  // namespace steps

using Step = std::variant<steps::Split, steps::Fuse, steps::Reorder, steps::Vectorize,
                          steps::Unroll, steps::Parallel, steps::ComputeAt, steps::StoreAt,
                          steps::RFactor, steps::Inline, steps::CacheRead, steps::CacheWrite,
                          steps::SetLayout, steps::Prefetch, steps::Bind, steps::AsMatrix,
                          steps::DoubleBuffer, steps::Swizzle, steps::Partition, steps::Tensorize>;

/// "split(conv.w, 8) -> wo, wi"
std::string to_string(const Step& step);

/// Text that is no step. Its parts are for a caller that can point into a file.
class StepSyntaxError : public UserError {
 public:
  StepSyntaxError(const std::string& message, std::string problem, size_t position)
      : UserError(message), problem_(std::move(problem)), position_(position) {}

  /// The message without the place.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  /// In the text, from 0.
  [[nodiscard]] size_t position() const { return position_; }

 private:
  std::string problem_;
  size_t position_;
};

/// The inverse of `to_string`. Malformed text is a StepSyntaxError.
Step parse_step(std::string_view text);

/// `step` with other names. `loop_name` gets the stage under its old name.
Step rename(Step step, const std::function<std::string(const std::string&)>& stage_name,
            const std::function<std::string(const LoopName&)>& loop_name);

}  // namespace tilewright
