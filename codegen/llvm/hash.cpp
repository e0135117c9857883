#include "codegen/llvm/hash.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>

namespace tilewright {

std::string strong_hash(const std::vector<std::string_view>& parts) {
  llvm::BLAKE3 hasher;
  for (const std::string_view part : parts) {
    hasher.update(std::to_string(part.size()) + ":");
    hasher.update(part);
  }
  return llvm::toHex(hasher.final(), /*LowerCase=*/true);
}

}  // namespace tilewright
