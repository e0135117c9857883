// The loop IR, whole.
//
// It has no vector types: a vectorized loop says that its iterations run as the lanes of one
// vector, and a guard inside it is a mask. The same nest can therefore become SIMD code, C or a
// GPU kernel.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/dot_instruction.h"
#include "ir/expr.h"
#include "ir/instruction.h"
#include "ir/rewrite.h"

namespace tilewright {

struct StmtNode;

class Stmt {
 public:
  /// The statement that does nothing.
  Stmt() = default;
  explicit Stmt(std::shared_ptr<const StmtNode> node) : node_(std::move(node)) {}

  [[nodiscard]] bool is_empty() const { return !node_; }
  [[nodiscard]] const StmtNode& node() const;

  template <typename Kind>
  [[nodiscard]] const Kind* as() const;

 private:
  std::shared_ptr<const StmtNode> node_;
};

/// On a GPU, a loop over threads that lies inside another is over the same threads again: all of
/// them run it together. Only a schedule has tensorized loops; lowering makes a GpuOp or TileOps of
/// them.
enum class LoopKind : uint8_t {
  Serial,
  Parallel,
  Unrolled,
  Vectorized,
  Blocks,
  Threads,
  Tensorized
};

/// Whether the loop leaves no loop behind in the code. Such loops make up a register tile.
constexpr bool is_tile_loop(LoopKind kind) {
  return kind == LoopKind::Unrolled || kind == LoopKind::Vectorized || kind == LoopKind::Tensorized;
}
constexpr bool is_bound_loop(LoopKind kind) {
  return kind == LoopKind::Blocks || kind == LoopKind::Threads;
}

/// Runs `body` for each value of `var`, from 0 up to its extent. That of a serial loop may depend
/// on the loops around it, and on data.
struct For {
  Var var;
  LoopKind kind;
  Stmt body;
};

struct If {
  Expr condition;
  Stmt then;
  Stmt otherwise;
};

struct Write {
  Buffer buffer;
  std::vector<Index> indices;
  Expr value;
};

/// Evaluates all the values, then writes them.
struct Store {
  std::vector<Write> writes;
  /// Nothing reads what the lanes that a mask switches off would write, and there is room for it.
  bool has_spare_lanes = false;
};

/// `buffer` lives while `body` runs, and starts out undefined.
struct Allocate {
  Buffer buffer;
  Stmt body;
  /// Where it lies in the running function's scratch memory, or in the block's shared memory.
  /// None: on the stack.
  std::optional<Index> scratch_offset;
  /// Whether the threads of a GPU's block have one between them.
  bool is_shared = false;
};

struct Block {
  std::vector<Stmt> statements;
};

/// A hint to bring an element into the cache. The indices may lie outside the buffer.
struct Prefetch {
  Buffer buffer;
  std::vector<Index> indices;
};

/// A parallel loop once it is outlined: `body` becomes a function of its own, which sees only the
/// listed buffers and variables and has per-thread scratch memory.
struct Launch {
  Var var;
  Stmt body;
  std::vector<Buffer> buffers;
  std::vector<Var> vars;
  /// On a GPU, where `var` counts the blocks: the threads of each.
  std::optional<Var> thread = {};
  /// On a CPU: how many threads it has work for.
  Index useful_threads = 1;
};

/// What only a GPU does.
struct GpuOp {
  enum class Kind : uint8_t {
    /// Waits for the block. The barriers that name a buffer in `read` are all that it needs.
    Barrier,
    /// Takes the element from the thread whose number differs in the bits of `count`.
    Shuffle,
    /// Moves `count` elements that are aligned to their joint size, or zeros unless `condition`.
    Copy,
    /// The same into shared memory, at some time before a FinishCopies covers its group.
    StartCopy,
    /// Ends a group of the thread's copies, which may be empty.
    CommitCopies,
    /// Waits for all but the thread's latest `count` groups.
    FinishCopies,
    /// A warp reads `count` matrices of 8 rows of 16 bytes from shared memory, as PTX's ldmatrix
    /// does. Each thread names one row, and gets one word of each matrix.
    LoadMatrices,
    LoadTransposed,
    /// A warp runs `instruction` on each thread's accumulators, and on its fragments of the two
    /// operands, which start at the elements in `read`.
    MatrixProduct,
  };

  Kind kind;
  std::vector<Load> written = {};
  std::vector<Load> read = {};
  int64_t count = 0;
  Expr condition = true;
  const Instruction* instruction = nullptr;
};

/// What a CPU does with the registers of a TileInstruction, which go by number.
struct TileOp {
  enum class Kind : uint8_t {
    /// Gives each register, in order, two of the `sizes`: its rows, and the words in a row.
    Configure,
    Zero,
    /// The first row starts at `element`. The one size is the distance to the next, in elements.
    Load,
    Store,
    /// Adds the product of the second register and the third to the first.
    Multiply,
  };

  Kind kind;
  std::vector<int> registers = {};
  std::vector<Index> sizes = {};
  std::optional<Load> element = {};
  const TileInstruction* instruction = nullptr;
};

struct StmtNode {
  std::variant<Block, For, If, Store, Allocate, Prefetch, Launch, GpuOp, TileOp> kind;
};

template <typename Kind>
const Kind* Stmt::as() const {
  return std::get_if<Kind>(&node().kind);
}

/// One kernel. Its buffers are dense, row-major, and do not overlap.
struct Function {
  std::string name;
  std::vector<Buffer> inputs;
  std::vector<Buffer> outputs;
  std::vector<Var> sizes;
  Stmt body;
  /// Scratch memory: one block for the function itself, and one for each thread that it launches.
  Index shared_scratch_bytes;
  Index thread_scratch_bytes;
};

/// These drop whatever is empty or decided: a loop over one value is just its body, unless
/// it is bound.
Stmt make_for(const Var& var, LoopKind kind, const Stmt& body);
Stmt make_if(const Expr& condition, const Stmt& then, const Stmt& otherwise = {});
Stmt make_store(std::vector<Write> writes, bool has_spare_lanes = false);
Stmt make_allocate(const Buffer& buffer, const Stmt& body,
                   std::optional<Index> scratch_offset = std::nullopt);
Stmt make_allocate(Allocate scope);
Stmt make_block(const std::vector<Stmt>& statements);
Stmt make_prefetch(Prefetch hint);
Stmt make_launch(Launch launch);
Stmt make_gpu_op(GpuOp op);
Stmt make_tile_op(TileOp op);

/// `stmt` with each statement directly inside it replaced.
Stmt map_children(const Stmt& stmt, const std::function<Stmt(const Stmt&)>& change);
/// Calls `visit` on `stmt` and all the statements inside it, outermost first.
void for_each_stmt(const Stmt& stmt, const std::function<void(const Stmt&)>& visit);
/// Whether `holds` for `stmt` or any statement inside it.
bool any_stmt(const Stmt& stmt, const std::function<bool(const Stmt&)>& holds);
bool is_loop(const Stmt& stmt, LoopKind kind);
/// Whether there is a TileOp anywhere in `stmt`.
bool uses_tiles(const Stmt& stmt);

/// The expressions that `stmt` itself evaluates. An element that it writes appears as a load.
std::vector<Expr> exprs_of(const Stmt& stmt);

/// Sends every expression and index through `rewriter`. An element that is written goes through
/// as a load, and must come back as one.
Stmt rewrite(const Stmt& stmt, Rewriter& rewriter);
Stmt substitute(const Stmt& stmt, const Substitution& values);

/// The variables and buffers that `stmt` uses but does not introduce, oldest first.
std::vector<Var> free_vars(const Stmt& stmt);
std::vector<Buffer> free_buffers(const Stmt& stmt);

}  // namespace tilewright
