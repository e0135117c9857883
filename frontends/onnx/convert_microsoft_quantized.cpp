// ONNX Runtime's own quantised operators. Most are an ordinary operator between a dequantisation
// and a quantisation, which the graph passes then turn into work on integers.
#include "frontends/onnx/converters.h"
#include "frontends/onnx/window_attributes.h"
#include "ir/error.h"
#include "te/ops/block_quantized.h"
#include "te/ops/broadcast.h"
#include "te/ops/ops.h"

namespace tilewright::onnx {
namespace {

/// The scale at `position`, and the zero point after it.
ops::Quantization quantization_at(Call& call, size_t position, int64_t axis = 0) {
  return {call.input(position), call.optional_input(position + 1), axis};
}

/// The levels at `position`, as the scale and the zero point after them say.
Tensor real_input(Call& call, size_t position, int64_t axis = 0) {
  return ops::dequantize(call.input(position), quantization_at(call, position + 1, axis),
                         DType::F32);
}

Tensor quantized_result(Call& call, const Tensor& real, size_t scale_position, DType type) {
  const ops::Quantization quantization = quantization_at(call, scale_position);
  return ops::quantize(real, quantization,
                       quantization.zero_point ? quantization.zero_point->type() : type);
}

Converter unary(const std::function<Tensor(Call&, const Tensor&)>& function) {
  return [=](Call& call) {
    return quantized_result(call, function(call, real_input(call, 0)), 3, call.input(0).type());
  };
}

Converter binary(Tensor (*function)(const Tensor&, const Tensor&)) {
  return [=](Call& call) {
    const Tensor first = real_input(call, 0);
    return quantized_result(call, function(first, real_input(call, 3)), 6, call.input(0).type());
  };
}

/// Gives `function` the channels on axis 1, wherever the node has them.
Tensor with_channels_first(Call& call, const Tensor& x,
                           const std::function<Tensor(const Tensor&)>& function) {
  if (!call.flag("channels_last")) return function(x);
  ops::expect_least_rank(x, 3, "the input");
  ops::Axes forth = ops::axis_range(0, x.rank());
  ops::Axes back = forth;
  std::rotate(forth.begin() + 1, forth.end() - 1, forth.end());
  std::rotate(back.begin() + 1, back.begin() + 2, back.end());
  return ops::transpose(function(ops::transpose(x, forth)), back);
}

Tensor average_pool(Call& call, const Tensor& x) {
  return with_channels_first(call, x, [&](const Tensor& image) {
    return ops::average_pool(image, kernel_of(call), pool_window_of(call),
                             call.flag("count_include_pad"));
  });
}

Tensor global_average_pool(Call& call, const Tensor& x) {
  return with_channels_first(call, x, ops::global_average_pool);
}

Tensor leaky_relu(Call& call, const Tensor& x) {
  return ops::leaky_relu(x, call.real("alpha", 0.01));
}

Tensor reduce_mean(Call& call, const Tensor& x) {
  return ops::reduce_mean(x, call.integers("axes"), call.flag("keepdims", true));
}

/// Before opset 13, a softmax runs over its axis and all later ones.
Tensor softmax(Call& call, const Tensor& x) {
  const int axis = ops::resolve_axis(call.integer("axis", -1), x.rank());
  return ops::softmax(x, ops::axis_range(axis, call.integer("opset") < 13 ? x.rank() : axis + 1));
}

Tensor concat(Call& call) {
  std::vector<Tensor> parts{real_input(call, 2)};
  for (size_t position = 5; call.has_input(position); position += 3)
    parts.push_back(real_input(call, position));
  return quantized_result(call, ops::concat(parts, call.integer("axis")), 0, call.input(2).type());
}

Tensor where(Call& call) {
  const Tensor if_true = real_input(call, 1);
  return quantized_result(call, ops::where(call.input(0), if_true, real_input(call, 4)), 7,
                          call.input(1).type());
}

Tensor conv(Call& call) {
  return with_channels_first(call, call.input(0), [&](const Tensor& image) {
    return ops::quantized_conv({image, call.input(1), call.input(2)},
                               {weights_of(call, 3), call.input(4), call.input(5)},
                               call.optional_input(8), call.input(6), call.input(7),
                               window_of(call), call.integer("group", 1));
  });
}

/// The bias is i32, at the scale of the product.
Tensor gemm(Call& call) {
  const double alpha = call.real("alpha", 1);
  const ops::GemmOptions options{.alpha = alpha,
                                 .beta = alpha,
                                 .transpose_a = call.flag("transA"),
                                 .transpose_b = call.flag("transB")};
  const Tensor a = real_input(call, 0);
  const Tensor b = real_input(call, 3, options.transpose_b ? 0 : 1);
  std::optional<Tensor> bias = call.optional_input(6);
  if (bias) {
    ops::expect_type(*bias, DType::I32, "the bias");
    bias = ops::mul(ops::cast(*bias, DType::F32), ops::mul(call.input(1), call.input(4)));
  }
  const Tensor real = ops::gemm(a, b, bias, options);
  return call.has_input(7) ? quantized_result(call, real, 7, call.input(0).type()) : real;
}

Tensor with_bias(Call& call, const Tensor& product, size_t position) {
  if (!call.has_input(position)) return product;
  return ops::add(product,
                  ops::conform_broadcast(call.input(position), product.shape(), "the bias"));
}

Tensor matmul_integer_to_float(Call& call) {
  return with_bias(
      call,
      ops::scaled_integer_matmul(call.input(0), {call.input(2), call.optional_input(4)},
                                 call.input(1), {call.input(3), call.optional_input(5)}),
      6);
}

Tensor dynamic_quantize_matmul(Call& call) {
  const auto [levels, scale, zero_point] = ops::quantize_to_fit(call.input(0));
  return with_bias(call,
                   ops::scaled_integer_matmul(levels, {scale, zero_point}, call.input(1),
                                              quantization_at(call, 2)),
                   4);
}

int64_t positive(Call& call, const std::string& name, std::optional<int64_t> fallback = {}) {
  const int64_t value = call.integer(name, fallback);
  if (value < 1 || value > INT32_MAX)
    refuse("the attribute '{}' is {}; give 1 to {}", name, value, INT32_MAX);
  return value;
}

/// The zero point of packed codes where none is given.
Tensor middle_level(int64_t bits) {
  return compute("zero_point", std::vector<Var>(), constant(DType::U8, 1 << (bits - 1)));
}

Tensor matmul_n_bits(Call& call) {
  constexpr int64_t kInt8Level = 4;
  const int64_t depth = positive(call, "K");
  const int64_t columns = positive(call, "N");
  const int64_t block = positive(call, "block_size");
  const int64_t bits = positive(call, "bits", 4);
  const int64_t blocks = ceil_div(depth, block);
  const bool rounds_data = call.integer("accuracy_level", 0) == kInt8Level;
  if (call.integer("weight_prepacked", 0) != 0)
    refuse(
        "the weights are packed for a GPU of ONNX Runtime; export them with weight_prepacked = 0");

  const std::vector<std::optional<Tensor>> given{call.input(1), call.input(2),
                                                 call.optional_input(3), call.optional_input(4)};
  if (element_count(given[0]->shape()) == 0) {  // The projection is left out.
    ops::expect_least_rank(call.input(0), 1, "the input");
    Shape shape = call.input(0).shape();
    shape.back() = columns;
    return with_bias(call, compute("zeros", make_axes(shape), constant(call.input(0).type(), 0)),
                     5);
  }
  const auto unpacked = [&](const Tensor& bytes, int64_t stored, int64_t count) {
    return ops::unpack_bits(ops::reshape(bytes, {columns, ceil_div(checked_mul(stored, bits), 8)}),
                            count, bits);
  };
  const Tensor levels = unpacked(*given[0], blocks * block, depth);
  Tensor zero_points = middle_level(bits);
  if (const std::optional<Tensor>& zero = given[2])
    zero_points = is_float(zero->type()) ? ops::reshape(*zero, {columns, blocks})
                                         : unpacked(*zero, blocks, blocks);
  if (given[3]) ops::expect_rank(*given[3], 1, "the group indices");
  const ops::BlockWeights weights{levels, ops::reshape(*given[1], {columns, blocks}), zero_points,
                                  block, given[3]};
  return with_bias(call, ops::block_quantized_matmul(call.input(0), weights, rounds_data), 5);
}

/// Data of u8 holds packed codes along its last axis, and so do its zero points.
Tensor gather_block_quantized(Call& call) {
  Tensor levels = call.input(0);
  ops::Quantization quantization{call.input(2), call.optional_input(3),
                                 call.integer("quantize_axis", 1),
                                 positive(call, "block_size", 128)};
  const int64_t bits = positive(call, "bits", 4);
  const Shape& blocks = quantization.scale.shape();
  ops::expect_least_rank(levels, 1, "the data");
  ops::expect_rank(quantization.scale, levels.rank(), "the scales, like the data,");
  if (!call.sub_byte_type(0)) {
    levels = ops::unpack_bits(levels, levels.shape().back() * (8 / bits), bits);
    std::optional<Tensor>& zero = quantization.zero_point;
    zero = zero ? ops::unpack_bits(*zero, blocks.back(), bits) : middle_level(bits);
  }
  return ops::take_or_zeros(ops::dequantize(levels, quantization, quantization.scale.type()),
                            call.input(1), call.integer("gather_axis", 0));
}

}  // namespace

Converters microsoft_quantized_converters() {
  const Converters by_type = {
      {"DynamicQuantizeLSTM", quantized_lstm},
      {"DynamicQuantizeMatMul", dynamic_quantize_matmul},
      {"GatherBlockQuantized", gather_block_quantized},
      {"MatMulIntegerToFloat", matmul_integer_to_float},
      {"MatMulNBits", matmul_n_bits},
      {"QGemm", gemm},
      {"QLinearAdd", binary(ops::add)},
      {"QLinearAveragePool", unary(average_pool)},
      {"QLinearConcat", concat},
      {"QLinearConv", conv},
      {"QLinearGlobalAveragePool", unary(global_average_pool)},
      {"QLinearLeakyRelu", unary(leaky_relu)},
      {"QLinearMul", binary(ops::mul)},
      {"QLinearReduceMean", unary(reduce_mean)},
      {"QLinearSigmoid", unary([](Call&, const Tensor& x) { return ops::sigmoid(x); })},
      {"QLinearSoftmax", unary(softmax)},
      {"QLinearWhere", where},
  };
  Converters converters;
  for (const auto& [type, converter] : by_type)
    converters.emplace("com.microsoft." + type, converter);
  return converters;
}

}  // namespace tilewright::onnx
