#include "codegen/llvm/register_tiles.h"

#include <llvm/IR/InlineAsm.h>

#include "ir/error.h"
#include "ir/rewrite.h"

namespace tilewright {
namespace {

bool updates(const Stmt& stmt, const Buffer& buffer) {
  const auto* store = stmt.as<Store>();
  return store != nullptr && std::ranges::any_of(store->writes, [&](const Write& write) {
           return write.buffer == buffer &&
                  std::ranges::count(loads_in(write.value), buffer, &Load::buffer) > 0;
         });
}

bool holds_accumulators(const Allocate& scope) {
  return any_stmt(scope.body, [&](const Stmt& part) { return updates(part, scope.buffer); });
}

}  // namespace

void clear_registers_for(const Allocate& scope, Builder& builder, const Target& target) {
  const int count = target.core.vector_registers;
  const int64_t needed = scope.buffer.bytes().value() / target.core.vector_bytes;
  if (target.is_gpu() || 4 * needed < 3 * count || needed > count || !holds_accumulators(scope))
    return;
  std::vector<std::string> clobbers;
  clobbers.reserve(count);
  for (int i = 0; i < count; ++i)
    clobbers.push_back(fmt::format("~{{{}{}}}", target.has("neon") ? "v" : "xmm", i));
  llvm::CallInst* call = builder.CreateCall(llvm::InlineAsm::get(
      llvm::FunctionType::get(builder.getVoidTy(), false), "", join(clobbers, ","), true));
  call->setOnlyAccessesInaccessibleMemory();
  call->setDoesNotThrow();
  call->addFnAttr(llvm::Attribute::WillReturn);
}

}  // namespace tilewright
