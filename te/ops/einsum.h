// Sums of products in Einstein's notation, as in NumPy: "bij,bjk->bik".
#pragma once

#include <string_view>
#include <vector>

#include "te/tensor.h"

namespace tilewright::ops {

/// "..." stands for any number of axes, and a letter that an operand repeats takes a diagonal.
/// Without "->", the result has those axes, then the letters that occur once in ASCII order. An
/// axis of size 1 broadcasts. Operands are multiplied two at a time, the cheapest pair first.
Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands);

}  // namespace tilewright::ops
