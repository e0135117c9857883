#include "codegen/loops/flatten_buffers.h"

#include <unordered_map>

namespace tilewright {
namespace {

class Flattener {
 public:
  const Buffer& operator()(const Buffer& buffer) {
    const Shape shape{element_count(buffer.shape())};
    return flat_.try_emplace(buffer, buffer.name(), buffer.type(), shape).first->second;
  }

  Stmt operator()(const Stmt& stmt) {
    Rewriter rewriter([&](const Expr& part) {
      const auto* read = part.as<Load>();
      if (read == nullptr) return part;
      return load((*this)(read->buffer), {ravel(read->indices, read->buffer.shape())});
    });
    return flatten_allocations(rewrite(stmt, rewriter));
  }

 private:
  Stmt flatten_allocations(const Stmt& stmt) {
    if (const auto* scope = stmt.as<Allocate>()) {
      const Buffer buffer = (*this)(scope->buffer);
      return make_allocate(
          {buffer, flatten_allocations(scope->body), scope->scratch_offset, scope->is_shared});
    }
    return map_children(stmt, [&](const Stmt& child) { return flatten_allocations(child); });
  }

  std::unordered_map<Buffer, Buffer> flat_;
};

}  // namespace

Function flatten_buffers(Function function) {
  Flattener flatten;
  for (Buffer& buffer : function.inputs) buffer = flatten(buffer);
  for (Buffer& buffer : function.outputs) buffer = flatten(buffer);
  function.body = flatten(function.body);
  return function;
}

}  // namespace tilewright
