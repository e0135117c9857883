// Operators whose results come from attributes and sizes, or pass through unchanged.
#include <algorithm>

#include "frontends/onnx/converters.h"
#include "frontends/shared_converters.h"
#include "ir/error.h"
#include "te/ops/ops.h"

namespace tilewright::onnx {
namespace {

Array constant_value(Call& call) {
  if (call.has_attribute("value_int")) {
    return Array::of_integers(DType::I64, {}, {call.integer("value_int")});
  }
  if (call.has_attribute("value_float")) {
    return Array::of_reals(DType::F32, {}, {call.real("value_float")});
  }
  if (call.has_attribute("value_ints")) {
    const std::vector<int64_t> values = call.integers("value_ints");
    return Array::of_integers(DType::I64, {std::ssize(values)}, values);
  }
  if (call.has_attribute("value_floats")) {
    const std::vector<double> values = call.reals("value_floats");
    return Array::of_reals(DType::F32, {std::ssize(values)}, values);
  }
  if (!call.has_attribute("value")) call.check_all_seen();  // Names a string or sparse value.
  return call.array("value");
}

Tensor constant_of_shape(Call& call) {
  const Array value = call.has_attribute("value") ? call.array("value") : Array(DType::F32, {});
  if (value.size() != 1) refuse("'value' has {} elements; give exactly one", value.size());
  return ops::full(ops::sizes_from("size", call.values(0)), value.at(0));
}

Tensor shape(Call& call) {
  const Shape sizes = call.input(0).shape();
  const int64_t rank = std::ssize(sizes);
  const auto position = [&](int64_t axis) {
    return sizes.begin() + std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const auto first = position(call.integer("start", 0));
  return ops::size_vector(Shape(first, std::max(first, position(call.integer("end", rank)))));
}

Tensor size(Call& call) {
  return compute("size", std::vector<Var>(), Expr(element_count(call.input(0).shape())));
}

Tensor range(Call& call) {
  call.ignore("stash_type");
  const DType type = call.input(0).type();
  ops::expect_type(call.input(1), type, "the limit, like the start,");
  ops::expect_type(call.input(2), type, "the delta, like the start,");
  // Through `value`, an integer is an index wherever symbolic sizes decide it.
  const auto operand = [&](size_t position) {
    if (type == DType::I64 || type == DType::I32) return call.value(position);
    return call.scalar(position).value();
  };
  const Expr start = operand(0);
  const Expr limit = operand(1);
  const Expr delta = operand(2);
  return convert_range(type, start, limit, delta);
}

Tensor eye_like(Call& call) {
  const Tensor x = call.input(0);
  ops::expect_rank(x, 2, "the input");
  const DType type = call.has_attribute("dtype") ? element_type(call.integer("dtype")) : x.type();
  return ops::eye(type, x.shape()[0], x.shape()[1], call.integer("k", 0));
}

}  // namespace

Converters constant_converters() {
  return {
      {"Constant", [](Call& call) { return constant_tensor("constant", constant_value(call)); }},
      {"ConstantOfShape", constant_of_shape},
      {"EyeLike", eye_like},
      {"Identity", [](Call& call) { return call.input(0); }},
      {"Range", range},
      {"Shape", shape},
      {"Size", size},
  };
}

}  // namespace tilewright::onnx
