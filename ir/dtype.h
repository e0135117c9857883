// Element types.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tilewright {

enum class DType : uint8_t { F16, BF16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, Bool };

constexpr bool is_float(DType type) { return type <= DType::F64; }
constexpr bool is_half(DType type) { return type <= DType::BF16; }
constexpr bool is_signed(DType type) { return type >= DType::I8 && type <= DType::I64; }
constexpr bool is_unsigned(DType type) { return type >= DType::U8 && type <= DType::U64; }
constexpr bool is_integer(DType type) { return is_signed(type) || is_unsigned(type); }

/// Bytes in memory. A boolean takes one.
int byte_size(DType type);

/// The spelling in kernels and messages: "f32".
std::string_view to_string(DType type);
std::optional<DType> parse_dtype(std::string_view name);

/// NumPy's spelling, which signatures use: "float32".
std::string_view numpy_name(DType type);

}  // namespace tilewright
