#include "frontends/onnx/half_precision.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "frontends/onnx/converters.h"
#include "te/ops/elementwise.h"

namespace tilewright::onnx {
namespace {

/// These are defined by the bits or the type of their operands.
bool needs_declared_types(const std::string& op) {
  static const Converters quantized = quantized_converters();
  return op == "BitCast" || op == "EyeLike" || op.starts_with("Random") || quantized.contains(op);
}

/// These lose nothing in 16 bits, so a table that is only looked up stays that small.
bool only_moves_elements(const std::string& op) {
  static const Converters moving = shape_converters();
  return moving.contains(op) || op == "Identity" || op == "Shape" || op == "Size" ||
         op.starts_with("Cast");
}

}  // namespace

std::optional<HalfPrecision::Operands> HalfPrecision::widen(const std::string& op,
                                                            Operands operands, const Add& add) {
  // The second operand of CastLike only names a type.
  const std::span data(operands.data(), op == "CastLike" ? 1 : operands.size());
  const bool gains = std::ranges::any_of(data, [&](const std::optional<Tensor>& x) {
    return x && is_half(x->type()) &&
           (unrounded_.contains(x->buffer()) || !only_moves_elements(op));
  });
  if (!gains || needs_declared_types(op)) return std::nullopt;
  for (std::optional<Tensor>& x : data) {
    if (!x || !is_half(x->type())) continue;
    const Buffer value = x->buffer();
    if (!unrounded_.contains(value) && !converted_.contains(value)) {
      converted_.emplace(value, add(ops::cast(*x, DType::F32)));
    }
    x = unrounded_.contains(value) ? unrounded_.at(value) : converted_.at(value);
  }
  return operands;
}

Tensor HalfPrecision::narrow(const Tensor& result, DType declared, const Add& add) {
  if (result.type() == declared) return result;
  Tensor value = add(ops::cast(result, declared));
  unrounded_.emplace(value.buffer(), result);
  return value;
}

std::optional<DType> HalfPrecision::factor_type(const std::string& op, const Operands& operands) {
  constexpr auto kProducts = std::to_array<std::string_view>(
      {"Attention", "Conv", "ConvTranspose", "Einsum", "Gemm", "MatMul", "com.microsoft.Attention",
       "com.microsoft.FusedConv", "com.microsoft.FusedGemm", "com.microsoft.FusedMatMul",
       "com.microsoft.GroupQueryAttention", "com.microsoft.MatMulNBits",
       "com.microsoft.MultiHeadAttention"});
  if (!contains(kProducts, op) || !is_half(operands.front()->type())) return std::nullopt;
  return operands.front()->type();
}

}  // namespace tilewright::onnx
