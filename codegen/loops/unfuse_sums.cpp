#include "codegen/loops/unfuse_sums.h"

namespace tilewright {

Stmt unfuse_sums(const Stmt& stmt) {
  const auto* store = stmt.as<Store>();
  if (store == nullptr) return map_children(stmt, unfuse_sums);
  std::vector<Write> writes = store->writes;
  for (auto& [buffer, indices, value] : writes) {
    const auto* operands = value.operands_of(Op::Fma);
    if (operands == nullptr || operands->back() != load(buffer, indices)) continue;
    value = (operands->at(0) * operands->at(1)) + operands->back();
  }
  return make_store(std::move(writes), store->has_spare_lanes);
}

}  // namespace tilewright
