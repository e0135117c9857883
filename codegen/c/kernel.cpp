#include "codegen/c/kernel.h"

#include <algorithm>
#include "codegen/c/simplify_loops.h"
#include "codegen/c/values.h"
#include "codegen/loops/allocation_sizes.h"
#include "codegen/loops/flatten_buffers.h"
#include "codegen/loops/place_allocations.h"
#include "codegen/loops/useful_threads.h"
#include "codegen/passes.h"
#include "ir/checked_index.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "runtime/model.h"

namespace tilewright::c {
namespace {

bool has_checks(const Stmt& stmt) {
  bool is_found = false;
  for_each_stmt(
      stmt, [&](const Stmt& part) { is_found |= std::ranges::any_of(exprs_of(part), has_check); });
  return is_found;
}

/// runtime/portable/prelude.h defines these.
std::string pragma_for(LoopKind kind) {
  if (kind == LoopKind::Vectorized) return "TW_LANES ";
  return kind == LoopKind::Unrolled ? "TW_UNROLL " : "";
}

/// One block of scratch memory. No two buffers share bytes: they may differ in type, and each is a
/// `restrict` parameter.
struct Scratch {
  std::unordered_map<Buffer, Index> offsets;
  Index bytes;

  void add(const Buffer& buffer, const Index& size) {
    if (offsets.emplace(buffer, bytes).second) bytes += size;
  }
};

/// What the function being written declares itself.
struct Frame {
  bool is_parallel = false;
  std::vector<Buffer> on_stack;
  std::vector<Var> loops;
  Scratch scratch;
  bool needs_team = false;

  /// Of two versions of a loop, one may have the buffer on the stack and the other not.
  [[nodiscard]] bool declares(const Buffer& buffer) const {
    return contains(on_stack, buffer) && !scratch.offsets.contains(buffer);
  }
};

/// A function that has been written, and what a call must pass to it, in this order.
struct Callee {
  std::string name;
  std::vector<Buffer> buffers;
  std::vector<Buffer> written;
  std::vector<Var> vars;
  Frame frame;
  /// If so, it returns the number of a failed check, or 0.
  bool can_fail = false;
};

class KernelWriter {
 public:
  KernelWriter(const Function& function, KernelObject& object)
      : function_(function),
        object_(object),
        sizes_(allocation_sizes(function.body, TW_ALIGNMENT)) {}

  void write() {
    const Callee body = define(object_.symbol + "_body", function_.body, /*is_parallel=*/false);
    object_.shared_scratch_bytes = body.frame.scratch.bytes;
    define_entry(body);
    object_.bytes = join(definitions_, "\n");
  }

 private:
  Callee define(const std::string& name, const Stmt& stmt, bool is_parallel) {
    Callee callee{.name = name, .can_fail = has_checks(stmt)};
    Frame outer = std::exchange(frame_, {is_parallel});
    Code body;
    if (callee.can_fail) body.add(fmt::format("int {} = 0;", kFailedCheck));
    const Names::Uses uses = names_.uses_of([&] { write(stmt, body, /*ends_block=*/true); });
    if (callee.can_fail) body.add(fmt::format("return {};", kFailedCheck));
    callee.frame = std::exchange(frame_, std::move(outer));

    std::vector<std::string> parameters;
    callee.written = uses.written;
    for (const std::vector<Buffer>* buffers : {&uses.read, &uses.written}) {
      for (const Buffer& buffer : *buffers) {
        if (callee.frame.declares(buffer) || contains(callee.buffers, buffer)) continue;
        callee.buffers.push_back(buffer);
        parameters.push_back(fmt::format("{}{} *restrict {}",
                                         contains(uses.written, buffer) ? "" : "const ",
                                         memory_type(buffer.type()), names_.of(buffer)));
      }
    }
    for (const Var& var : uses.vars) {
      if (contains(callee.frame.loops, var)) continue;
      callee.vars.push_back(var);
      parameters.push_back("int64_t " + names_.of(var));
    }
    if (callee.frame.needs_team) parameters.emplace_back("const tw_team *team");
    if (parameters.empty()) parameters.emplace_back("void");
    add_definition(callee.can_fail ? "TW_HOT int" : "TW_HOT void", name, parameters, body);
    return callee;
  }

  void add_definition(std::string_view result, const std::string& name,
                      const std::vector<std::string>& parameters, const Code& body) {
    Code code = with_list(fmt::format("static {} {}", result, name), parameters, "");
    code.add_block("", body);
    definitions_.push_back(code.text());
  }

  /// The tw_kernel, which only unpacks its arrays.
  void define_entry(const Callee& body) {
    std::vector<Buffer> buffers = function_.inputs;
    append(buffers, function_.outputs);
    Code call;
    const Names::Uses uses = names_.uses_of([&] {
      const auto arguments = arguments_of(body, call, [&](const Buffer& buffer) {
        return fmt::format("buffers[{}]", std::ranges::find(buffers, buffer) - buffers.begin());
      });
      const std::string head = (body.can_fail ? "team->failed_check = " : "") + body.name;
      call.add(with_list(head, arguments, ";"));
    });
    Code code;
    code.add("(void)buffers, (void)sizes, (void)scratch, (void)team;");
    for (size_t i = 0; i < function_.sizes.size(); ++i) {
      if (!contains(uses.vars, function_.sizes[i])) continue;
      code.add(fmt::format("const int64_t {} = sizes[{}];", names_.of(function_.sizes[i]), i));
    }
    code.add(call);
    add_definition(
        "void", object_.symbol,
        {"void *const *buffers", "const int64_t *sizes", "char *scratch", "tw_team *team"}, code);
  }

  /// The callee's own scratch memory starts at the variable `scratch`, and `locate` finds its other
  /// buffers.
  std::vector<std::string> arguments_of(const Callee& callee, Code& code,
                                        const std::function<std::string(const Buffer&)>& locate) {
    std::vector<std::string> arguments = map_each(callee.buffers, [&](const Buffer& buffer) {
      const auto place = callee.frame.scratch.offsets.find(buffer);
      if (place == callee.frame.scratch.offsets.end()) return locate(buffer);
      return fmt::format("(void *)(scratch + {})",
                         values(code).write_extent(place->second).at(Binding::Product));
    });
    for (const Var& var : callee.vars) arguments.push_back(names_.read(var));
    if (callee.frame.needs_team) arguments.emplace_back("team");
    return arguments;
  }

  ValueWriter values(Code& code) { return {code, names_, object_.check_messages}; }

  /// With `ends_block`, nothing follows in the enclosing braces.
  void write(const Stmt& stmt, Code& code, bool ends_block) {
    match(
        stmt.node().kind,
        [&](const Block& block) {
          for (const Stmt& part : block.statements) {
            write(part, code, ends_block && &part == &block.statements.back());
          }
        },
        [&](const If& branch) {
          const Fragment condition = values(code).write_condition(branch.condition);
          const Code then = block_of(branch.then);
          code.add_if(condition.text, then, block_of(branch.otherwise));
        },
        [&](const For& loop) { write_loop(loop, code); },
        [&](const Store& store) { values(code).write(store); },
        [&](const Allocate& scope) { write_allocation(scope, code, ends_block); },
        [](const Prefetch&) { internal_error("prefetches are dropped before C is written"); },
        [](const GpuOp&) { internal_error("steps for a GPU are refused for C"); },
        [](const TileOp&) { internal_error("tensorize is refused for C"); },
        [](const Launch&) { internal_error("C is written from loops that are not outlined"); });
  }

  Code block_of(const Stmt& stmt) {
    Code code;
    write(stmt, code, /*ends_block=*/true);
    return code;
  }

  void write_allocation(const Allocate& scope, Code& code, bool ends_block) {
    const Buffer& buffer = scope.buffer;
    if (scope.scratch_offset) {
      frame_.scratch.add(buffer, sizes_.at(buffer));
      write(scope.body, code, ends_block);
      return;
    }
    frame_.on_stack.push_back(buffer);
    Code block;
    block.add(fmt::format("{} {}[{}];", memory_type(buffer.type()), names_.of(buffer),
                          std::max<int64_t>(buffer.shape().front().value(), 1)));
    const int earlier_reads = names_.read_count(buffer);
    write(scope.body, block, /*ends_block=*/true);
    // In a version of a loop whose guards never hold, nothing is left to read it.
    if (names_.read_count(buffer) == earlier_reads) block.add("(void)" + names_.of(buffer) + ";");
    ends_block ? code.add(block) : code.add_block("", block);
  }

  void write_loop(const For& loop, Code& code) {
    frame_.loops.push_back(loop.var);
    const Fragment extent = values(code).write_extent(loop.var.extent());
    const std::string head = fmt::format("for (int64_t {0} = 0; {0} < {1}; ++{0})",
                                         names_.of(loop.var), extent.at(Binding::Sum));
    if (loop.kind == LoopKind::Parallel && !frame_.is_parallel) {
      write_parallel_loop(loop, head, code);
      return;
    }
    code.add_block(pragma_for(loop.kind) + head, block_of(loop.body));
  }

  void write_parallel_loop(const For& loop, const std::string& head, Code& code) {
    const std::string name = fmt::format("{}_loop_{}", object_.symbol, definitions_.size() + 1);
    const Callee callee = define(name, loop.body, /*is_parallel=*/true);
    object_.thread_scratch_bytes = max(object_.thread_scratch_bytes, callee.frame.scratch.bytes);
    frame_.needs_team = true;

    Code body;
    const auto is_scratch = [&](const Buffer& buffer) {
      return callee.frame.scratch.offsets.contains(buffer);
    };
    if (std::ranges::any_of(callee.buffers, is_scratch))
      body.add("char *scratch = TW_OWN_SCRATCH(team);");
    const auto arguments = arguments_of(callee, body, [&](const Buffer& buffer) {
      return contains(callee.written, buffer) ? names_.written(buffer) : names_.read(buffer);
    });
    body.add(with_list((callee.can_fail ? "const int status = " : "") + name, arguments, ";"));
    if (callee.can_fail) body.add(fmt::format("if (status > {0}) {0} = status;", kFailedCheck));

    const std::string merge = fmt::format(" reduction(max : {})", kFailedCheck);
    const Fragment threads = values(code).write_extent(useful_threads(loop));
    code.add("#ifdef _OPENMP");
    code.add(fmt::format("#pragma omp parallel for num_threads(TW_THREADS(team, {})){}",
                         threads.text, callee.can_fail ? merge : ""));
    code.add("#else");
    code.add(fmt::format("(void)team, (void)({});", threads.text));
    code.add("#endif");
    code.add_block(head, body);
  }

  const Function& function_;
  KernelObject& object_;
  std::unordered_map<Buffer, Index> sizes_;
  Names names_;
  Frame frame_;
  std::vector<std::string> definitions_;
};

}  // namespace

KernelObject compile_kernel(const Function& lowered, const ListingOptions& listings) {
  KernelObject object{"tw_" + lowered.name, "", lowered.inputs, lowered.outputs, lowered.sizes};
  Function function = refine_loops(lowered, listings.after_pass);
  if (listings.loops) object.loops = to_string(function);
  const auto passes = std::to_array<LoopPass>({
      {"simplify_loops", on_body<simplify_loops>},
      {"flatten_buffers", flatten_buffers},
      {"place_allocations", place_allocations},
  });
  function = run_passes(passes, std::move(function), listings.after_pass);
  KernelWriter(function, object).write();
  return object;
}

}  // namespace tilewright::c
