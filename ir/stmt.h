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

#include "ir/expr.h"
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

enum class LoopKind : uint8_t { Serial, Parallel, Unrolled, Vectorized };

/// Whether the loop leaves no loop behind in the code. Such loops make up a register tile.
constexpr bool is_tile_loop(LoopKind kind) { return kind >= LoopKind::Unrolled; }

/// Runs `body` for each value of `var`, from 0 up to its extent.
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
  /// Where it lies in the running function's scratch memory. None: on the stack.
  std::optional<Index> scratch_offset;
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
};

struct StmtNode {
  std::variant<Block, For, If, Store, Allocate, Prefetch, Launch> kind;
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

/// These drop whatever is empty or decided: a loop over one value is just its body.
Stmt make_for(const Var& var, LoopKind kind, const Stmt& body);
Stmt make_if(const Expr& condition, const Stmt& then, const Stmt& otherwise = {});
Stmt make_store(std::vector<Write> writes, bool has_spare_lanes = false);
Stmt make_allocate(const Buffer& buffer, const Stmt& body,
                   std::optional<Index> scratch_offset = std::nullopt);
Stmt make_block(const std::vector<Stmt>& statements);
Stmt make_prefetch(Prefetch hint);
Stmt make_launch(Launch launch);

/// `stmt` with each statement directly inside it replaced.
Stmt map_children(const Stmt& stmt, const std::function<Stmt(const Stmt&)>& change);
/// Calls `visit` on `stmt` and all the statements inside it, outermost first.
void for_each_stmt(const Stmt& stmt, const std::function<void(const Stmt&)>& visit);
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
