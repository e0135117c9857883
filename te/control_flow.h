// Branches, loops and state: what lies between the straight runs of a model.
//
// A model is a list of basic blocks, each of which ends in a jump. The arm of a branch and the body
// of a loop are regions, whose tensors and sizes nothing outside them can see. What leaves a
// region, or lasts until the next iteration or call, goes through a variable: an Input stage that
// no caller gives, and that blocks write as they end.
//
//   block  region  ends with
//   0      0       to 1 if n >= 1, else to 2
//   1      1       y = a; length = n; to 3
//   2      2       y = b; length = 1; to 3
//   3      0       (reads y: f32[length])
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "te/stage.h"

namespace tilewright {

/// Gives a variable a new value.
struct Transfer {
  Buffer variable;
  Buffer value;
  /// Whether the old value must stay intact until the block has ended.
  bool is_live = false;
  /// The variable keeps this many slices along `axis`, and the value follows them. That axis is the
  /// outermost in the layout of both.
  Index kept = 0;
  int axis = 0;
  /// Set if stages read those slices and the value as one tensor, before the block has ended.
  std::optional<Buffer> whole = {};
};

struct SizeUpdate {
  Var size;
  Index value;
};

struct BasicBlock {
  /// The first block of its region, and the last block that always runs before it.
  size_t region = 0;
  size_t dominator = 0;
  /// For the first block of a region, which one that is: "the body of node 'steps' (Loop)".
  std::string title = {};
  /// It has the stages of a graph, or the kernels of a plan, from the last block's end up to here.
  size_t end = 0;
  /// Those of region 0 are the program's instead.
  std::vector<SizeCheck> checks = {};

  // When it ends, these three all see the old sizes.
  std::vector<Transfer> transfers = {};
  std::vector<SizeUpdate> updates = {};
  /// It compares sizes.
  Expr condition = true;
  /// Where to go on if the condition holds, and if not. The position past the last ends the call.
  size_t next = 0;
  size_t otherwise = 0;
};

/// The sizes that random numbers come from. Each holds 32 bits.
struct RandomState {
  Var seed_low;
  Var seed_high;
  /// The calls since the seed was set.
  Var calls;
};

struct ControlFlow {
  /// Empty for a model that is one straight run, and keeps nothing between calls.
  std::vector<BasicBlock> blocks = {};
  /// The sizes that last from call to call. A new context and NAME_reset make them 0.
  std::vector<Var> state_sizes = {};
  std::optional<RandomState> random = {};

  /// The block that has the stage or kernel at `position`.
  [[nodiscard]] size_t block_at(size_t position) const;
  /// In the order of their first transfers.
  [[nodiscard]] std::vector<Buffer> variables() const;
  /// The state's sizes, and those of the random numbers.
  [[nodiscard]] std::vector<Var> lasting_sizes() const;
  /// The sizes that decide where blocks go on.
  [[nodiscard]] std::vector<Var> tested_sizes() const;
};

/// One paragraph for each block.
std::string to_string(const ControlFlow& control);

/// A size that no stage decides, but the blocks that update it.
Var updated_size(const std::string& name, int64_t estimated);

/// Whether `condition` only compares sizes, so that the runtime can test it without a kernel.
bool compares_sizes(const Expr& condition);

}  // namespace tilewright
