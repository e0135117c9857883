// Quantisation, and products of quantised tensors.
#include "frontends/onnx/converters.h"
#include "frontends/onnx/window_attributes.h"
#include "ir/error.h"
#include "te/ops/bit_packing.h"
#include "te/ops/broadcast.h"
#include "te/ops/quantize.h"

namespace tilewright::onnx {
namespace {

/// The code 0 leaves the type open.
std::optional<DType> optional_type(Call& call, const std::string& name) {
  const int64_t code = call.integer(name, 0);
  return code == 0 ? std::nullopt : std::optional(element_type(code));
}

ops::Quantization quantization_of(Call& call) {
  return {call.input(1), call.optional_input(2), call.integer("axis", 1),
          call.integer("block_size", 0)};
}

Tensor quantize(Call& call) {
  call.ignore("saturate");  // Only 8-bit floats can do otherwise.
  std::optional<SubByteType> short_type = find_sub_byte_type(call.integer("output_dtype", 0));
  const DType implied = call.has_input(2) ? call.input(2).type() : DType::U8;
  const DType type =
      short_type ? short_type->held_as : optional_type(call, "output_dtype").value_or(implied);
  Tensor levels =
      ops::quantize(call.input(0), quantization_of(call), type, optional_type(call, "precision"));
  if (!short_type) short_type = call.sub_byte_type(2);
  if (!short_type) return levels;
  const int count = 1 << short_type->bits;
  const int lowest = is_signed(type) ? -count / 2 : 0;
  return ops::map_elements("saturated", levels, [&](const Expr& level) {
    return min(max(level, lowest), lowest + count - 1);
  });
}

Tensor dequantize(Call& call) {
  return ops::dequantize(call.input(0), quantization_of(call),
                         optional_type(call, "output_dtype").value_or(call.input(1).type()));
}

Results dynamic_quantize(Call& call) {
  const ops::Quantized result = ops::quantize_to_fit(call.input(0));
  return std::vector{result.values, result.scale, result.zero_point};
}

Tensor integer_matmul(Call& call) {
  return ops::integer_matmul(call.input(0), call.input(1), call.optional_input(2),
                             call.optional_input(3));
}

Tensor integer_conv(Call& call) {
  return ops::integer_conv(call.input(0), weights_of(call, 1), call.optional_input(2),
                           call.optional_input(3), window_of(call), call.integer("group", 1));
}

Tensor quantized_matmul(Call& call) {
  return ops::quantized_matmul({call.input(0), call.input(1), call.input(2)},
                               {call.input(3), call.input(4), call.input(5)}, call.input(6),
                               call.input(7));
}

Tensor quantized_conv(Call& call) {
  return ops::quantized_conv({call.input(0), call.input(1), call.input(2)},
                             {weights_of(call, 3), call.input(4), call.input(5)},
                             call.optional_input(8), call.input(6), call.input(7), window_of(call),
                             call.integer("group", 1));
}

ops::Packing packing_of(Call& call) {
  const int64_t axis = call.integer("axis", -1);
  if (call.has_attribute("bits") ==
      (call.has_attribute("radix") || call.has_attribute("group_size"))) {
    refuse("give either the attribute 'bits', or both 'radix' and 'group_size'");
  }
  if (!call.has_attribute("bits")) return {call.integer("radix"), call.integer("group_size"), axis};
  const int64_t bits = call.integer("bits");
  if (bits < 1 || bits > 8) refuse("the attribute 'bits' is {}; give 1 to 8", bits);
  return {int64_t{1} << bits, 1, axis};
}

Tensor pack(Call& call) {
  return ops::pack_codes(call.input(0), packing_of(call),
                         optional_type(call, "output_type").value_or(DType::U8));
}

Tensor unpack(Call& call) {
  return ops::unpack_codes(call.input(0), size_from("count", call.value(1)), packing_of(call));
}

}  // namespace

Converters quantized_converters() {
  return {
      {"ConvInteger", integer_conv},
      {"DequantizeLinear", dequantize},
      {"DynamicQuantizeLinear", dynamic_quantize},
      {"MatMulInteger", integer_matmul},
      {"Pack", pack},
      {"QLinearConv", quantized_conv},
      {"QLinearMatMul", quantized_matmul},
      {"QuantizeLinear", quantize},
      {"Unpack", unpack},
      {"com.microsoft.DequantizeLinear", dequantize},
      {"com.microsoft.QuantizeLinear", quantize},
  };
}

}  // namespace tilewright::onnx
