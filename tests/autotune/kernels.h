// A kernel with a schedule space of some size.
#pragma once

#include <string>

#include "te/tensor.h"

namespace tilewright {

/// Every name starts with `prefix`.
inline Program product(const std::string& prefix, int64_t rows = 24, double floor = 0) {
  const Tensor a = placeholder(prefix + "a", DType::F32, {rows, 40});
  const Tensor b = placeholder(prefix + "b", DType::F32, {40, 48});
  const Var k(prefix + "k", 40);
  const Var j(prefix + "j", 48);
  const Var i(prefix + "i", rows);
  return collect({compute(prefix + "c", {i, j}, max(sum({k}, a(i, k) * b(k, j)), floor))});
}

}  // namespace tilewright
