// Small codes packed into words, lowest bits first, as ONNX's Pack and Unpack have them.
#pragma once

#include "te/ops/operands.h"

namespace tilewright::ops {

/// Each `group` codes below `radix` are the digits of one number, lowest first. These numbers
/// follow each other in as few bits as they need. Plain codes of b bits have the radix 2^b and the
/// group 1.
struct Packing {
  int64_t radix = 2;
  int64_t group = 1;
  int64_t axis = -1;
};

/// `codes` holds u8, and `word` is u8 or u32. Zeros fill the last word of each row.
Tensor pack_codes(const Tensor& codes, const Packing& packing, DType word = DType::U8);
/// The `count` codes of each row.
Tensor unpack_codes(const Tensor& words, const Index& count, const Packing& packing);

}  // namespace tilewright::ops
