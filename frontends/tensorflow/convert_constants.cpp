// Operators whose results come from attributes and sizes, or pass through unchanged.

#include <set>

#include "frontends/shared_converters.h"
#include "frontends/tensorflow/converters.h"
#include "ir/error.h"
#include "te/ops/broadcast.h"
#include "te/ops/dynamic_shapes.h"
#include "te/ops/elementwise.h"
#include "te/ops/generate.h"

namespace tilewright::tensorflow {
namespace {

Tensor constant_value(Call& call) {
  const Tensor value = decode(call.name(), call.stored("value"));
  ops::expect_type(value, call.type("dtype", value.type()), "the value, as 'dtype' says,");
  return value;
}

Tensor as_sizes(const Call& call, const Tensor& sizes) {
  const DType type = call.type("out_type", DType::I32);
  if (!is_signed(type)) refuse("'out_type' is {}; use i32 or i64", to_string(type));
  return ops::cast(sizes, type);
}

Tensor one_size(const Call& call, const Index& size) {
  return as_sizes(call, compute("size", std::vector<Var>(), Expr(size)));
}

Results shapes(Call& call) {
  return map_each(call.all_inputs(),
                  [&](const Tensor& x) { return as_sizes(call, ops::size_vector(x.shape())); });
}

Tensor broadcast_args(Call& call) {
  const Shape first = ops::sizes_from("size", call.values(0, "s0"));
  const Shape second = ops::sizes_from("size", call.values(1, "s1"));
  const Shape both = ops::broadcast_shapes(first, second);
  const SizeCheck fit{ops::broadcasts_to(first, both) && ops::broadcasts_to(second, both),
                      "the shapes do not broadcast; their sizes must be equal, or one of them 1"};
  return ops::cast(with_size_check(ops::size_vector(both), fit), call.input(0).type());
}

/// TensorFlow 1's tensordot finds its free axes so.
Results list_difference(Call& call) {
  const std::vector<int64_t> all = call.numbers(0, "x");
  const std::vector<int64_t> listed = call.numbers(1, "y");
  const std::set<int64_t> removed(listed.begin(), listed.end());
  std::vector<int64_t> kept;
  std::vector<int64_t> positions;
  for (int64_t i = 0; i < std::ssize(all); ++i) {
    if (removed.contains(all[i])) continue;
    kept.push_back(all[i]);
    positions.push_back(i);
  }
  const auto as_tensor = [&](DType type, const std::vector<int64_t>& list) {
    return constant_tensor(call.name(), Array::of_integers(type, {std::ssize(list)}, list));
  };
  return std::vector{as_tensor(call.input(0).type(), kept),
                     as_tensor(call.type("out_idx", DType::I32), positions)};
}

Tensor fill(Call& call) {
  const Shape shape = ops::sizes_from("size", call.values(0, "dims"));
  return compute("full", make_axes(shape), call.scalar(1, "value", call.input(1).type()));
}

Converter filled_like(int64_t value) {
  return [value](Call& call) {
    const Tensor x = call.input(0);
    return ops::full(x.shape(), Scalar::from_integer(x.type(), value));
  };
}

Tensor range(Call& call) {
  const DType type = call.input(0).type();
  // Through `value`, an integer is an index wherever symbolic sizes decide it.
  const auto operand = [&](size_t position, std::string_view role) {
    const Expr element = call.scalar(position, role, type);
    return is_float(type) ? element : call.value(position, role);
  };
  const Expr start = operand(0, "start");
  const Expr limit = operand(1, "limit");
  const Expr delta = operand(2, "delta");
  return convert_range(type, start, limit, delta);
}

Tensor identity(Call& call) { return call.input(0); }

/// No gradient flows through integers, so with --grad the value passes as its bits.
Tensor stop_gradient(Call& call) {
  Tensor x = call.input(0);
  if (!call.has_gradients() || !is_float(x.type())) return x;
  const DType bits = *parse_dtype(fmt::format("u{}", 8 * byte_size(x.type())));
  const Tensor opaque =
      ops::map_elements("bits", x, [&](const Expr& value) { return bitcast(bits, value); });
  return ops::map_elements("stopped", opaque,
                           [&](const Expr& value) { return bitcast(x.type(), value); });
}

}  // namespace

Converters constant_converters() {
  return {
      {"BroadcastArgs", broadcast_args},
      {"CheckNumerics", identity},
      {"Const", constant_value},
      {"EnsureShape", identity},
      {"Fill", fill},
      {"Identity", identity},
      {"IdentityN", [](Call& call) { return call.all_inputs(); }},
      {"ListDiff", list_difference},
      {"OnesLike", filled_like(1)},
      {"PlaceholderWithDefault", identity},
      {"PreventGradient", stop_gradient},
      {"Range", range},
      {"Rank", [](Call& call) { return one_size(call, call.input(0).rank()); }},
      {"Shape", shapes},
      {"ShapeN", shapes},
      {"Size", [](Call& call) { return one_size(call, element_count(call.input(0).shape())); }},
      {"Snapshot", identity},
      {"StopGradient", stop_gradient},
      {"ZerosLike", filled_like(0)},
  };
}

}  // namespace tilewright::tensorflow
