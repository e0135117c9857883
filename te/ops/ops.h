// The operator library. Each operator is a function from tensors to tensors, written in tensor
// expressions, and follows ONNX's definition unless its comment says otherwise.
//
//   const Tensor y = ops::sigmoid(ops::conv(x, weights, bias, {.pads = {1, 1, 1, 1}}));
//
// An axis may be negative, and then counts from the end. Operands that do not fit are refused. Two
// sizes that must agree, but that only the run can compare, are checked at run time.
#pragma once

#include "te/ops/activation.h"
#include "te/ops/attention.h"
#include "te/ops/bit_packing.h"
#include "te/ops/conv.h"
#include "te/ops/conv_transpose.h"
#include "te/ops/cumulative.h"
#include "te/ops/dynamic_shapes.h"
#include "te/ops/dynamic_slice.h"
#include "te/ops/einsum.h"
#include "te/ops/elementwise.h"
#include "te/ops/generate.h"
#include "te/ops/loss.h"
#include "te/ops/math.h"
#include "te/ops/matmul.h"
#include "te/ops/normalization.h"
#include "te/ops/pad.h"
#include "te/ops/pooling.h"
#include "te/ops/quantize.h"
#include "te/ops/recurrent.h"
#include "te/ops/reduction.h"
#include "te/ops/reshape.h"
#include "te/ops/resize.h"
#include "te/ops/sampling.h"
#include "te/ops/scatter.h"
#include "te/ops/selection.h"
#include "te/ops/signal.h"
#include "te/ops/slice.h"
#include "te/ops/softmax.h"
#include "te/ops/stateful.h"
#include "te/ops/suppression.h"
#include "te/ops/top_k.h"
#include "te/ops/unpool.h"
