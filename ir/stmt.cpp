#include "ir/stmt.h"

#include <algorithm>
#include <unordered_set>

#include "ir/error.h"

namespace tilewright {
namespace {

template <typename Kind>
Stmt wrap(Kind kind) {
  return Stmt(std::make_shared<StmtNode>(StmtNode{std::move(kind)}));
}

std::vector<Stmt> children_of(const Stmt& stmt) {
  using List = std::vector<Stmt>;
  return match(
      stmt.node().kind, [](const Block& block) { return block.statements; },
      [](const For& loop) { return List{loop.body}; },
      [](const If& branch) { return List{branch.then, branch.otherwise}; },
      [](const Allocate& scope) { return List{scope.body}; },
      [](const Launch& launch) { return List{launch.body}; }, [](const Store&) { return List{}; },
      [](const Prefetch&) { return List{}; }, [](const GpuOp&) { return List{}; },
      [](const TileOp&) { return List{}; });
}

Load rewrite_element(const Buffer& buffer, const std::vector<Index>& indices, Rewriter& rewriter) {
  const Expr element = rewriter(load(buffer, indices));
  const auto* read = element.as<Load>();
  if (read == nullptr) internal_error("a written element must stay an element");
  return *read;
}

template <typename T>
std::vector<T> used_but_not_introduced(const std::unordered_set<T>& used,
                                       const std::unordered_set<T>& introduced) {
  std::vector<T> result;
  std::ranges::copy_if(used, std::back_inserter(result),
                       [&](const T& item) { return !introduced.contains(item); });
  std::ranges::sort(result, {}, &T::id);
  return result;
}

}  // namespace

const StmtNode& Stmt::node() const {
  static const StmtNode nothing;
  return node_ ? *node_ : nothing;
}

Stmt make_for(const Var& var, LoopKind kind, const Stmt& body) {
  if (body.is_empty() || var.extent().bounds().high <= 0) return {};
  // As an index, such a variable is already 0.
  if (var.extent() == 1 && !is_bound_loop(kind)) return body;
  return wrap(For{var, kind, body});
}

Stmt make_if(const Expr& condition, const Stmt& then, const Stmt& otherwise) {
  if (condition.as<Literal>() != nullptr) return condition.is(1) ? then : otherwise;
  if (then.is_empty()) return otherwise.is_empty() ? Stmt() : make_if(!condition, otherwise);
  return wrap(If{condition, then, otherwise});
}

Stmt make_store(std::vector<Write> writes, bool has_spare_lanes) {
  return wrap(Store{std::move(writes), has_spare_lanes});
}

Stmt make_allocate(const Buffer& buffer, const Stmt& body, std::optional<Index> scratch_offset) {
  return make_allocate({buffer, body, std::move(scratch_offset)});
}

Stmt make_allocate(Allocate scope) {
  return scope.body.is_empty() ? Stmt() : wrap(std::move(scope));
}

Stmt make_block(const std::vector<Stmt>& statements) {
  std::vector<Stmt> flat;
  for (const Stmt& stmt : statements) {
    const auto* block = stmt.as<Block>();
    append(flat, block != nullptr ? block->statements : std::vector{stmt});
  }
  if (flat.empty()) return {};
  return flat.size() == 1 ? flat.front() : wrap(Block{std::move(flat)});
}

Stmt make_prefetch(Prefetch hint) { return wrap(std::move(hint)); }
Stmt make_launch(Launch launch) {
  return launch.body.is_empty() ? Stmt() : wrap(std::move(launch));
}

Stmt make_gpu_op(GpuOp op) { return wrap(std::move(op)); }
Stmt make_tile_op(TileOp op) { return wrap(std::move(op)); }

Stmt map_children(const Stmt& stmt, const std::function<Stmt(const Stmt&)>& change) {
  return match(
      stmt.node().kind,
      [&](const Block& block) { return make_block(map_each(block.statements, change)); },
      [&](const For& loop) { return make_for(loop.var, loop.kind, change(loop.body)); },
      [&](const If& branch) {
        const Stmt then = change(branch.then);
        return make_if(branch.condition, then, change(branch.otherwise));
      },
      [&](const Allocate& scope) {
        return make_allocate(
            {scope.buffer, change(scope.body), scope.scratch_offset, scope.is_shared});
      },
      [&](const Launch& launch) {
        Launch changed = launch;
        changed.body = change(launch.body);
        return make_launch(std::move(changed));
      },
      [&](const Store&) { return stmt; }, [&](const Prefetch&) { return stmt; },
      [&](const GpuOp&) { return stmt; }, [&](const TileOp&) { return stmt; });
}

void for_each_stmt(const Stmt& stmt, const std::function<void(const Stmt&)>& visit) {
  if (stmt.is_empty()) return;
  visit(stmt);
  for (const Stmt& child : children_of(stmt)) for_each_stmt(child, visit);
}

bool any_stmt(const Stmt& stmt, const std::function<bool(const Stmt&)>& holds) {
  const auto inside = [&](const Stmt& child) { return any_stmt(child, holds); };
  return !stmt.is_empty() && (holds(stmt) || std::ranges::any_of(children_of(stmt), inside));
}

bool is_loop(const Stmt& stmt, LoopKind kind) {
  const auto* loop = stmt.as<For>();
  return loop != nullptr && loop->kind == kind;
}

bool uses_tiles(const Stmt& stmt) {
  return any_stmt(stmt, [](const Stmt& part) { return part.as<TileOp>() != nullptr; });
}

std::vector<Expr> exprs_of(const Stmt& stmt) {
  std::vector<Expr> exprs;
  if (const auto* op = stmt.as<GpuOp>()) {
    exprs.push_back(op->condition);
    for (const auto* elements : {&op->read, &op->written}) {
      for (const Load& element : *elements) exprs.push_back(load(element.buffer, element.indices));
    }
  }
  if (const auto* op = stmt.as<TileOp>()) {
    append(exprs, op->sizes);
    if (op->element) exprs.push_back(load(op->element->buffer, op->element->indices));
  }
  if (const auto* loop = stmt.as<For>(); loop != nullptr && loop->var.extent().has_axes())
    exprs.emplace_back(loop->var.extent());
  if (const auto* branch = stmt.as<If>()) exprs.push_back(branch->condition);
  if (const auto* hint = stmt.as<Prefetch>()) exprs.push_back(load(hint->buffer, hint->indices));
  if (const auto* store = stmt.as<Store>()) {
    for (const Write& write : store->writes) {
      exprs.push_back(write.value);
      exprs.push_back(load(write.buffer, write.indices));
    }
  }
  return exprs;
}

Stmt rewrite(const Stmt& stmt, Rewriter& rewriter) {
  if (const auto* store = stmt.as<Store>()) {
    const auto rewrite_write = [&](const Write& write) {
      Load element = rewrite_element(write.buffer, write.indices, rewriter);
      return Write{element.buffer, std::move(element.indices), rewriter(write.value)};
    };
    return make_store(map_each(store->writes, rewrite_write), store->has_spare_lanes);
  }
  if (const auto* hint = stmt.as<Prefetch>()) {
    Load element = rewrite_element(hint->buffer, hint->indices, rewriter);
    return make_prefetch({element.buffer, std::move(element.indices)});
  }
  if (const auto* op = stmt.as<GpuOp>()) {
    const auto element = [&](const Load& at) {
      return rewrite_element(at.buffer, at.indices, rewriter);
    };
    return make_gpu_op({op->kind, map_each(op->written, element), map_each(op->read, element),
                        op->count, rewriter(op->condition), op->instruction});
  }
  if (const auto* op = stmt.as<TileOp>()) {
    TileOp changed = *op;
    changed.sizes = rewriter(op->sizes);
    if (const auto& at = op->element)
      changed.element = rewrite_element(at->buffer, at->indices, rewriter);
    return make_tile_op(std::move(changed));
  }
  if (const auto* branch = stmt.as<If>()) {
    const Expr condition = rewriter(branch->condition);
    const Stmt then = condition.is(0) ? Stmt() : rewrite(branch->then, rewriter);
    return make_if(condition, then,
                   condition.is(1) ? Stmt() : rewrite(branch->otherwise, rewriter));
  }
  if (const auto* loop = stmt.as<For>(); loop != nullptr && loop->var.extent().has_axes()) {
    const Var var(loop->var.name(), rewriter(loop->var.extent()));
    if (var.extent() != loop->var.extent())
      return make_for(var, loop->kind,
                      rewrite(substitute(loop->body, {{loop->var, var}}), rewriter));
  }
  return map_children(stmt, [&](const Stmt& child) { return rewrite(child, rewriter); });
}

Stmt substitute(const Stmt& stmt, const Substitution& values) {
  Rewriter rewriter = substituter(values);
  return rewrite(stmt, rewriter);
}

std::vector<Var> free_vars(const Stmt& stmt) {
  std::unordered_set<Var> used;
  std::unordered_set<Var> introduced;
  const auto use = [&](const auto& value) {
    for (const Var& var : vars_in(value)) used.insert(var);
  };
  const auto introduce = [&](const Var& var) {
    introduced.insert(var);
    use(var.extent());
  };
  for_each_stmt(stmt, [&](const Stmt& part) {
    if (const auto* loop = part.as<For>()) introduce(loop->var);
    if (const auto* launch = part.as<Launch>()) introduce(launch->var);
    if (const auto* scope = part.as<Allocate>()) use(scope->scratch_offset.value_or(0));
    for (const Expr& expr : exprs_of(part)) {
      use(expr);
      for (const Load& read : loads_in(expr)) std::ranges::for_each(read.buffer.shape(), use);
    }
  });
  return used_but_not_introduced(used, introduced);
}

std::vector<Buffer> free_buffers(const Stmt& stmt) {
  std::unordered_set<Buffer> used;
  std::unordered_set<Buffer> introduced;
  for_each_stmt(stmt, [&](const Stmt& part) {
    if (const auto* scope = part.as<Allocate>()) introduced.insert(scope->buffer);
    for (const Expr& expr : exprs_of(part)) {
      for (const Load& read : loads_in(expr)) used.insert(read.buffer);
    }
  });
  return used_but_not_introduced(used, introduced);
}

}  // namespace tilewright
